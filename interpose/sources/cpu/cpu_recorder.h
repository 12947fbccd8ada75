// Takes and counts the samples of CPU time, in the signal handler.
#pragma once

#include <ucontext.h>

#include <atomic>
#include <cstdint>

#include "interpose/collect/collector.h"
#include "interpose/sources/cpu/pending_samples.h"

namespace seep {

class CpuRecorder {
 public:
  struct Interrupt {
    const mcontext_t& context;
    uint64_t periods;
    uint64_t nanos;
    bool is_inside_seep;
  };

  explicit CpuRecorder(Collector& collector) : collector_(collector) {}

  // Never waits, and uses next to nothing of the thread's stack.
  void Record(const Interrupt& interrupt);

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

  Collector& collector_;
  StacklessTime own_time_;
  StacklessTime missed_time_;

  PendingSamples pending_;
};

}  // namespace seep
