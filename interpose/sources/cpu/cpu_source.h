// Samples CPU time: turns the timers on and off, and keeps up with the process's threads. Any
// thread may call these, but no signal handler.
#pragma once

#include <atomic>
#include <cstdint>

#include "interpose/base/lock.h"
#include "interpose/sources/cpu/cpu_recorder.h"
#include "interpose/sources/cpu/thread_timers.h"
#include "interpose/sources/source.h"

namespace seep {

// Decides whether to keep a sample, as gperftools' ProfilerOptions does. It is asked in the signal
// handler, on the sampled thread.
struct CpuFilter {
  int (*accepts)(void*) = nullptr;
  void* argument = nullptr;
};

class CpuSource final : public Source {
 public:
  // The timers also give `wall` the stacks of running threads.
  CpuSource(Collector& collector, WallSource& wall)
      : Source(collector), recorder_(collector, wall) {}

  // Returns whether a source is sampling. It needs no session and no ReentryGuard.
  static bool IsSampling();

  // Call these around a fork, on the thread that forks. A fork that takes longer than a period
  // would otherwise be interrupted and restarted for ever.
  static void BlockForFork();
  static void UnblockAfterFork();

  // Call it on a thread of the host that has started the sampling. New threads need not.
  static void PrepareThread();

  // If it fails, a warning in the recording says why. It opens a descriptor for a moment.
  bool StartSampling(uint64_t period_nanos);

  // Call it while sampling is off. It returns once no thread is asking the previous filter.
  void SetFilter(const CpuFilter& filter);

  // Counts the samples that are still pending.
  void Flush(Tables& tables) { recorder_.Flush(tables); }

  void Start() override;
  void Poll() override;
  void BeforeTick(Gauges& gauges) override;
  void Stop() override;
  void ThreadBegan() override;
  void ThreadEnded() override;
  void ChildAfterFork(bool records) override;

 private:
  static void OnSignal(const mcontext_t& interrupted, uint64_t periods);
  bool IsAccepted();
  void FindThreads();

  Lock lock_;
  std::atomic<uint64_t> period_nanos_{0};
  uint64_t last_search_ = 0;
  uint64_t next_search_ = 0;

  // The process's CPU time while sampling was on: in earlier spells, and when this one began.
  std::atomic<uint64_t> earlier_nanos_{0};
  std::atomic<uint64_t> nanos_at_start_{0};

  CpuFilter filter_;
  std::atomic<bool> has_filter_{false};
  std::atomic<uint32_t> threads_in_filter_{0};

  ThreadTimers timers_;
  CpuRecorder recorder_;
};

}  // namespace seep
