// seep's one thread, which writes the timeline. It blocks all signals, and has a descriptor table
// of its own unless the kernel refuses.
//
// These are for the host's threads. None of them waits for more than a few seconds, whatever the
// disk does, and all do nothing in a child made by vfork or a raw clone.
#pragma once

namespace seep::housekeeper {

// Returns 0, or the errno that keeps the recording from starting. `host_is_quiet` says that no
// other thread is opening files.
int Start(bool host_is_quiet);

// Creates the recording if there is none yet, and brings it up to date.
void SecureFile();

// For calls that the kernel allows only in a single-threaded process, or that would leave the
// thread out of step with the caller. Returns whether Resume() must follow.
[[nodiscard]] bool Suspend();
void Resume();

// The thread's id; 0 if there is none.
int ThreadId();

// After the main thread's pthread_exit, the process has to end with the last of the host's threads.
void MainThreadEnded();

// Writes the last tick. Safe in a signal handler.
void Finish();

// Also waits until the thread is gone. After this, seep makes no more system calls.
void FinishAndLeave();

bool Finished();

// Without a thread, the child's only tick is its last.
void RestartAfterFork(bool may_start_thread);

}  // namespace seep::housekeeper
