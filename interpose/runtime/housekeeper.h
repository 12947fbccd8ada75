// seep's one thread, which writes the timeline. It blocks all signals, and has a descriptor table
// of its own unless the kernel refuses.
//
// These are for the host's threads. None of them waits for more than a few seconds, whatever the
// disk does, and all do nothing in a child made by vfork or a raw clone.
#pragma once

#include <string_view>

namespace seep::housekeeper {

struct Duties {
  bool waits = true;        // for the first tick
  int snapshot_signal = 0;  // which the thread takes if the host blocks it
  // These run on the thread: before the first tick, and after Stop() or a detach.
  int (*prepare)() = nullptr;
  void (*clean_up)() = nullptr;
};

// Returns 0, or the errno that keeps the recording from starting. AwaitRest() must have said yes.
int Start(const Duties& duties);

// Whether there is no recording, and the last one's thread has gone.
bool AwaitRest();

// Ends the recording and cleans up. Returns false if there was none. Not under a ReentryGuard.
bool Stop();

// Creates the recording if there is none yet, and brings it up to date.
void SecureFile();

// The same with far less patience, since a fork must not wait for a slow disk.
void NoteFork();

// So that what the program does next is not taken for the moment of its last mark.
void AwaitTickAfterMarks();

// Does not wait, and is safe in a signal handler.

void RequestSnapshot();

// The same, for work that the thread is to do for the caller. There is one kind at a time.
void RunErrand(void (*errand)());
// Returns 0 or an errno.
int Snapshot(std::string_view path);

// For calls that the kernel allows only in a single-threaded process, or that would leave the
// thread out of step with the caller. Returns whether Resume() must follow. It ends an attached
// recording, which would not outlast the thread's descriptors.
[[nodiscard]] bool Suspend();
void Resume();

// The thread's id; 0 if there is none.
int ThreadId();

// After the main thread's pthread_exit, the process has to end with the last of the host's threads.
// Call the first on the main thread, to have the second called.
void WatchMainThread();
void MainThreadEnded();

// Writes the last tick. Safe in a signal handler.
void Finish();
// The same. A scan at the end then ignores the caller's stack below `frame`, where stale pointers
// would make lost blocks look held.
void FinishAbove(const void* frame);

// With it, samples are still taken after Finish(), for whoever reads them at the very end.
void KeepBooksThroughExit(bool keeps);
// Also waits until the thread is gone. After this, seep makes no more system calls.
void FinishAndLeave();

// Also true before the first recording.
bool Finished();

// Without a thread, the only tick of a child that records is its last.
void ResetAfterFork(bool records);
void LaunchInChild();

}  // namespace seep::housekeeper
