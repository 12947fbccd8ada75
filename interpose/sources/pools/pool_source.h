// Records the sampled blocks of pools. Their chunks are blocks or mappings like any other, and the
// tool takes care that no byte counts twice.
//
// Any thread may call these. A pool is any number that tells it from the others.
#pragma once

#include <atomic>
#include <string_view>

#include "interpose/sources/heap/heap_source.h"
#include "interpose/sources/source.h"

namespace seep {

class PoolSource final : public Source {
 public:
  PoolSource(Collector& collector, HeapSource& heap) : Source(collector), heap_(heap) {}

  void Take(const PoolSample& sample);
  // Call before the block can be handed out again. Without a pool, it is taken from any.
  void Return(std::optional<uintptr_t> pool, uintptr_t address);
  void Reset(uintptr_t pool);
  // Says that nothing can return the block any more. It then counts for as long as its pool lasts.
  void Abandon(uintptr_t address);

  void BeforeTick(Gauges& gauges) override { gauges.lost_samples += lost_samples_; }
  // A thread's JNI local references are a pool under its pthread_t.
  void ThreadEnded() override;
  void ChildAfterFork(bool) override;

 private:
  void Remove(Tables& tables, uintptr_t address);
  void Vacate(Tables& tables, uintptr_t address);

  HeapSource& heap_;
  uint64_t live_bytes_ = 0;                        // under the tables' lock
  uintptr_t last_spare_key_ = uintptr_t{1} << 62;  // the same; no address is this high
  std::atomic<uint64_t> lost_samples_{0};
};

}  // namespace seep
