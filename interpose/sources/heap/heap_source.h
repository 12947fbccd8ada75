// Records the sampled blocks of the host's allocator: the slow paths of its hooks.
//
// Any thread may call these, also before seep's constructor has run. They never call the allocator.
#pragma once

#include <atomic>
#include <optional>

#include "interpose/sources/heap/interval_controller.h"
#include "interpose/sources/source.h"

namespace seep {

class HeapSource final : public Source {
 public:
  // This is added to the entry point of an allocator that is not behind the process's malloc.
  static constexpr uint32_t kOtherHeap = 1U << 31;

  explicit HeapSource(Collector& collector) : Source(collector) {}

  // Applies the collector's settings, before the first sample.
  void Configure();

  // Call after an allocation whose size reached the thread's countdown. `address` is 0 if it
  // failed. `replaced` is null, or a block from BeginResize() that ends at the same moment.
  void CountdownExpired(uint32_t entry_point, uintptr_t address, size_t size,
                        const Block* replaced);

  // The blocks of pools share the threads' countdowns, and the budget for samples. The first takes
  // the place of CountdownExpired(), and returns the interval if the block is to be sampled. Call
  // the second under the tables' lock, once it has been.
  std::optional<uint32_t> DrawForPool(size_t size);
  void AccountForPool(const Tables& tables, uint64_t start, uint64_t pooled_bytes);

  // Call before the real free: after it, another thread may already have been given the address.
  void Free(uintptr_t address);

  // A resize takes two steps for the same reason. The first removes the block from the table, but
  // leaves it in the totals, so that no tick sees a growing buffer vanish. The second is
  // CountdownExpired(), FinishResize() or, if the call has failed, CancelResize().
  std::optional<Block> BeginResize(uintptr_t address);
  void FinishResize(const Block& block);
  void CancelResize(uintptr_t address, const Block& block);

  // Turns sampling off or on again, unless the user has chosen an interval. Other threads follow
  // after their next sample.
  void SampleEverything(bool is_wanted);
  // The observer is called, with no lock held, after each sampled block has come or gone.
  void SetObserver(void (*observer)()) { observer_ = observer; }
  void SetLoad(double cpus, bool is_busy) { controller_.SetLoad(cpus, is_busy); }

  void BeforeTick(Gauges& gauges) override;
  void ChildAfterFork(bool records) override;

 private:
  void Draw() const;
  bool IsSampled(size_t size);
  void Record(const CallContext& call, uint64_t start, uintptr_t address, Block block,
              const Block* replaced);
  bool Insert(Tables& tables, uintptr_t address, const Block& block);
  void Notify() const;
  void Account(const Tables& tables, uint64_t start);

  IntervalController controller_;
  uint64_t pooled_bytes_ = 0;
  std::atomic<uint64_t> next_seed_{0};  // each thread takes one
  std::atomic<uint64_t> lost_samples_{0};
  std::atomic<bool> has_thinned_{false};
  std::atomic<bool> has_ticked_{false};
  std::atomic<void (*)()> observer_{nullptr};
};

}  // namespace seep
