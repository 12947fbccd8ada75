// A lock that can fail, so that no host thread ever hangs in seep.
//
// Fork takes no locks, since a prepare handler could deadlock with the host's own. A child may
// therefore inherit a lock whose owner does not exist there; it calls ResetAfterFork().
#pragma once

#include <atomic>
#include <cstdint>

namespace seep {

// While one of these exists, its thread fails to take a contended lock rather than wait for it.
// Signal handlers need that: they may have interrupted anything, such as a garbage collector that
// has stopped the lock's holder.
class NonBlockingScope {
 public:
  NonBlockingScope() { state_ = kNonBlocking; }
  NonBlockingScope(const NonBlockingScope&) = delete;
  NonBlockingScope& operator=(const NonBlockingScope&) = delete;
  ~NonBlockingScope() { state_ = kBlocking; }

  // Call it before a wait. If it returns true, the caller must fail, and the scope remembers that.
  static bool ForbidsWaiting() {
    if (state_ != kBlocking) state_ = kFailed;
    return state_ == kFailed;
  }
  static bool HasFailed() { return state_ == kFailed; }

 private:
  enum State : uint8_t { kBlocking, kNonBlocking, kFailed };
  static inline constinit thread_local State state_ = kBlocking;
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

  // Declares that all locks belong to the calling process. Call it as a recording begins, and in a
  // forked child once the locks are reset.
  static void AdoptAll();
  static bool AnyStuck();

 private:
  enum : uint32_t { kFree, kHeld, kContended };

  bool Wait();
  void Wake();

  std::atomic<uint32_t> state_{kFree};
};

// Holds a lock until the end of the scope. Test it, since taking the lock can fail.
class [[nodiscard]] LockGuard {
 public:
  explicit LockGuard(Lock& lock) : lock_(lock.Acquire() ? &lock : nullptr) {}
  LockGuard(const LockGuard&) = delete;
  LockGuard& operator=(const LockGuard&) = delete;
  ~LockGuard() {
    if (lock_ != nullptr) lock_->Release();
  }

  explicit operator bool() const { return lock_ != nullptr; }

 private:
  Lock* lock_;
};

}  // namespace seep
