#include "interpose/base/lock.h"

#include "interpose/base/system.h"
#include "interpose/platform/cpu.h"

namespace seep {
namespace {

constexpr int kSpins = 100;

// The timeout is a number of short waits, not a time on the clock. A process that was stopped or
// frozen for an hour has then used up only one wait.
constexpr uint64_t kWaitNanos = 10 * kMillisecond;
constexpr int kMostWaits = 500;

constinit std::atomic<int> owner_pid{0};
constinit std::atomic<bool> any_stuck{false};

}  // namespace

void Lock::AdoptAll() { owner_pid = ProcessId(); }

bool Lock::AnyStuck() { return any_stuck.load(std::memory_order_relaxed); }

bool Lock::Wait() {
  for (int i = 0; i < kSpins; ++i) {
    PauseCpu();
    if (!held() && TryAcquire()) return true;
  }
  if (NonBlockingScope::ForbidsWaiting() || (owner_pid != 0 && owner_pid != ProcessId()))
    return false;
  for (int timeouts = 0; timeouts < kMostWaits && !AnyStuck();) {
    if (state_.exchange(kContended, std::memory_order_acquire) == kFree) return true;
    if (!FutexWait(state_, kContended, kWaitNanos)) ++timeouts;
  }
  any_stuck = true;
  return false;
}

void Lock::Wake() { FutexWake(state_, 1); }

}  // namespace seep
