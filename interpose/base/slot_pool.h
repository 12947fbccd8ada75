// Lends out large scratch objects, which the host's stack may have no room for. Only as many are
// ever made as are in use at the same moment. Takes no lock.
#pragma once

#include <array>
#include <atomic>

#include "interpose/base/arena.h"

namespace seep {

template <typename T>
class SlotPool {
 public:
  class Loan {
   public:
    explicit Loan(SlotPool& pool) : pool_(pool) {
      while (slot_ < kSlots && (pool.taken_[slot_].load(std::memory_order_relaxed) ||
                                pool.taken_[slot_].exchange(true, std::memory_order_acquire))) {
        ++slot_;
      }
      if (slot_ < kSlots && pool.objects_[slot_] == nullptr) {
        pool.objects_[slot_] = static_cast<T*>(arena::Map(sizeof(T), arena::Need::kEssential));
      }
    }
    Loan(const Loan&) = delete;
    Loan& operator=(const Loan&) = delete;
    ~Loan() {
      if (slot_ < kSlots) pool_.taken_[slot_].store(false, std::memory_order_release);
    }

    // Null if there is none to be had.
    T* get() const { return slot_ < kSlots ? pool_.objects_[slot_] : nullptr; }

   private:
    SlotPool& pool_;
    size_t slot_ = 0;
  };

  // With nothing lent, before the arena takes the objects back.
  void Forget() { objects_ = {}; }

  void ResetAfterFork() {
    for (std::atomic<bool>& slot : taken_) slot.store(false, std::memory_order_relaxed);
  }

 private:
  static constexpr size_t kSlots = 512;

  std::array<std::atomic<bool>, kSlots> taken_{};
  std::array<T*, kSlots> objects_{};
};

}  // namespace seep
