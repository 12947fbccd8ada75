// A lock that can fail, so that no host thread ever hangs in seep.
//
// Fork takes no locks, since a prepare handler could deadlock with the host's own. A child may
// therefore inherit a lock whose owner does not exist there; it calls ResetAfterFork().
#pragma once

#include <atomic>
#include <cstdint>

namespace seep {

class Lock {
 public:
  // Fails in a child whose locks are not yet reset, and once any lock has been stuck for seconds.
  [[nodiscard]] bool Acquire() { return TryAcquire() || Wait(); }
  [[nodiscard]] bool TryAcquire() {
    uint32_t expected = kFree;
    return state_.compare_exchange_strong(expected, kHeld, std::memory_order_acquire);
  }
  void Release() {
    if (state_.exchange(kFree, std::memory_order_release) == kContended) Wake();
  }

  bool held() const { return state_.load(std::memory_order_relaxed) != kFree; }
  void ResetAfterFork() { state_.store(kFree, std::memory_order_relaxed); }

  // Says that the locks belong to the calling process: at start, and in a child after the resets.
  static void AdoptAll();
  static bool AnyStuck();

 private:
  enum : uint32_t { kFree, kHeld, kContended };

  bool Wait();
  void Wake();

  std::atomic<uint32_t> state_{kFree};
};

class [[nodiscard]] Holding {
 public:
  explicit Holding(Lock& lock) : lock_(lock.Acquire() ? &lock : nullptr) {}
  Holding(const Holding&) = delete;
  Holding& operator=(const Holding&) = delete;
  ~Holding() {
    if (lock_ != nullptr) lock_->Release();
  }

  explicit operator bool() const { return lock_ != nullptr; }

 private:
  Lock* lock_;
};

}  // namespace seep
