// Turns the sampling of CPU time on and off, and keeps up with the process's threads. Any thread
// may call these, under a ReentryGuard, but no signal handler.
#pragma once

#include <cstdint>

namespace seep::cpu_sampling {

// Says in the recording why, if it cannot. Both sweep, which opens a descriptor for a moment.
bool Start(uint64_t period_nanos);
void FollowThreads();

void Stop();
bool IsOn();

// As gperftools' ProfilerOptions. It is asked in the signal handler, on the sampled thread.
struct Filter {
  int (*accepts)(void*) = nullptr;
  void* argument = nullptr;
};
// While sampling is off. Returns once no thread is asking the last one.
void SetFilter(const Filter& filter);

// For the calling thread, so that it need not wait to be found.
void ThreadBegan();

// What the whole process has used while sampling was on.
uint64_t ProcessNanos();

// A fork that takes longer than a period would be interrupted and restarted for ever.
void BeforeFork();
void AfterFork();
void RestartInChild(bool records);

void Forget();

}  // namespace seep::cpu_sampling
