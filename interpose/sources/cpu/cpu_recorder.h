// Takes and counts the samples of CPU time, in the signal handler.
#pragma once

#include <ucontext.h>

#include <atomic>
#include <cstdint>

#include "interpose/collect/collector.h"
#include "interpose/sources/cpu/pending_samples.h"
#include "interpose/sources/wall/wall_source.h"

namespace seep {

class CpuRecorder {
 public:
  struct Interrupt {
    const mcontext_t& context;
    uint64_t periods;
    uint64_t nanos;
    bool is_inside_seep;
  };

  CpuRecorder(Collector& collector, WallSource& wall) : collector_(collector), wall_(wall) {}

  // Never waits, and uses next to nothing of the thread's stack.
  void Record(Interrupt interrupt);

  // Counts the samples that could not be counted when they were taken.
  void Flush(Tables& tables);

  void ResetAfterFork();

 private:
  // Time that is counted without a stack.
  struct StacklessTime {
    void Add(const Interrupt& interrupt);
    void Flush(Tables& tables, format::Marker marker);

    std::atomic<uint64_t> periods{0};
    std::atomic<uint64_t> nanos{0};
  };

  void WalkAndCount(const Interrupt& interrupt);
  void CountRunningTime(Tables& tables, SampleStack& stack, uint32_t thread);

  Collector& collector_;
  WallSource& wall_;
  StacklessTime own_time_;
  StacklessTime missed_time_;

  PendingSamples pending_;
};

}  // namespace seep
