// A lock that can fail, so that no host thread ever hangs in seep.
//
// Fork takes no locks, since a prepare handler could deadlock with the host's own. A child may
// therefore inherit a lock whose owner does not exist there; it calls ResetAfterFork().
#pragma once

#include <atomic>
#include <cstdint>

namespace seep {

// While one exists, its thread waits for no lock. A signal handler may have interrupted anything,
// such as a collector that has stopped the lock's holder.
class Impatience {
 public:
  Impatience() { state_ = kImpatient; }
  Impatience(const Impatience&) = delete;
  Impatience& operator=(const Impatience&) = delete;
  ~Impatience() { state_ = kPatient; }

  // Whether the caller must fail in place of waiting.
  static bool Refuses() {
    if (state_ != kPatient) state_ = kRefused;
    return state_ == kRefused;
  }
  static bool HasRefused() { return state_ == kRefused; }

 private:
  enum State : uint8_t { kPatient, kImpatient, kRefused };
  static inline constinit thread_local State state_ = kPatient;
};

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
