// Begins and ends recordings, and carries them across a fork. Each of those is written once, here.
//
// The host's threads call these, outside any ReentryGuard. Those that return an int give 0 or an
// errno. In a child of vfork or of a raw clone, those that end or suspend a recording do nothing.
#pragma once

#include <span>
#include <string_view>

namespace seep::lifecycle {

// Call it as the library is loaded. `is_preloaded` says that the loader has put it ahead of libc.
void Load(std::span<char*> arguments, bool is_preloaded);
bool IsPreloaded();

// The four that begin a recording call the loader, so no hook may call them.

// Begins before the host's own code runs, or at least before its JVM does.
// The options are as in control.h, and override the variables. It returns false if a recording is
// on.
bool BeginAtLaunch(std::string_view options = "");
// These begin in the middle of the process's life. Attach() leaves the work to the worker's thread,
// if it gets one.
int BeginByCall(std::string_view output);
int Attach(std::string_view options);
int BeginWithoutFile();

// Discards what the hooks have recorded so far, in a library that is to record only when it is
// told.
void AwaitCall();

// Returns whether a recording has begun and not yet ended. It needs no system call.
bool IsActive();
// Returns false if the latest recording was begun without a file.
bool HasFile();

// Ends the recording and releases its session. Returns false if there was none.
bool Stop();

// Writes the last tick as the process ends. It is safe in a signal handler. A scan at the end
// ignores the caller's stack below `frame`, where stale pointers would make lost blocks look held.
void Finish(const void* frame = nullptr);
// The same, but it also waits until the worker is gone. After this, seep makes no more
// system calls.
void FinishAndLeave();
// Ends the recording with this warning, before the host does what seep cannot run under.
void GiveUp(std::string_view warning);

// If set, samples are still taken after Finish(), for a listener that reads them at the very end.
void SampleThroughExit(bool is_wanted);

// Gives the worker a thread, if it has none yet. Call it before the host starts one of its own.
void UseThread();
// Takes it away again, for a host that has run into its limit. Returns whether one has ended.
bool GiveUpThread();

// Ends the worker's thread, if it has one, for a call that needs a single-threaded process, or that
// would leave the thread out of step with the caller. Returns whether Resume() must follow. An
// attached recording ends, since its file would not outlast the thread's descriptors.
[[nodiscard]] bool Suspend();
void Resume();

// After the main thread's pthread_exit, the process has to end with the last of the host's threads.
// The main thread calls the first, which has the second called when it ends.
void WatchMainThread();
void MainThreadEnded();

// A new thread calls this under a ReentryGuard. The sources then hear of its beginning and its end.
// Returns false if they will not hear of the end.
bool WatchThread();

// Installs the fork handlers, once. The allocator must have started, so that its own handler runs
// first in the child.
void HandleForks();

}  // namespace seep::lifecycle
