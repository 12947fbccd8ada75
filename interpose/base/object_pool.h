// A pool of large scratch objects, for which the host's stack may have no room. Only as many are
// ever made as are in use at the same moment. Any thread may use it, and it takes no lock.
#pragma once

#include <array>
#include <atomic>

#include "interpose/base/arena.h"

namespace seep {

template <typename T>
class ObjectPool {
 public:
  class Lease {
   public:
    explicit Lease(ObjectPool& pool) : pool_(pool) {
      while (slot_ < kSlots && (pool.taken_[slot_].load(std::memory_order_relaxed) ||
                                pool.taken_[slot_].exchange(true, std::memory_order_acquire))) {
        ++slot_;
      }
      if (slot_ < kSlots && pool.objects_[slot_] == nullptr) {
        pool.objects_[slot_] = static_cast<T*>(arena::Map(sizeof(T), arena::Priority::kEssential));
      }
    }
    Lease(const Lease&) = delete;
    Lease& operator=(const Lease&) = delete;
    ~Lease() {
      if (slot_ < kSlots) pool_.taken_[slot_].store(false, std::memory_order_release);
    }

    // Returns null if the pool is exhausted, or the arena has no room.
    T* get() const { return slot_ < kSlots ? pool_.objects_[slot_] : nullptr; }

   private:
    ObjectPool& pool_;
    size_t slot_ = 0;
  };

  void ResetAfterFork() {
    for (std::atomic<bool>& slot : taken_) slot.store(false, std::memory_order_relaxed);
  }

 private:
  static constexpr size_t kSlots = 512;

  std::array<std::atomic<bool>, kSlots> taken_{};
  std::array<T*, kSlots> objects_{};
};

}  // namespace seep
