// Takes the stacks of other threads, for the sources that run on the worker's thread.
#pragma once

#include <cstdint>
#include <span>

#include "interpose/base/threads.h"
#include "interpose/collect/collector.h"

namespace seep {

class OtherThreads {
 public:
  explicit OtherThreads(Collector& collector) : collector_(collector) {}

  // Returns false if there is no memory. Call it before the others.
  [[nodiscard]] bool Start();

  // Returns whether the thread is one of seep's.
  static bool IsOwn(const KernelThreadName& name);

  // Returns the series of a thread that has been blocked since its CPU clock showed `cpu_nanos`, or
  // 0 if it has run meanwhile. `inner` are the stack's innermost frames.
  uint32_t SeriesOfBlocked(int thread, uint32_t name, const ThreadActivity& activity,
                           uint64_t cpu_nanos, std::span<const format::Frame> inner,
                           format::Resource resource);

  // The same for a stack that the kernel has copied.
  uint32_t SeriesOfCopy(uint32_t name, const Registers& registers, std::string_view stack,
                        std::span<const format::Frame> inner, format::Resource resource);

  uint32_t SeriesOf(std::span<const format::Frame> frames, uint32_t name,
                    format::Resource resource);

 private:
  Collector& collector_;
  ThreadCopy* copy_ = nullptr;
};

}  // namespace seep
