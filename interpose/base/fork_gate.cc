#include "interpose/base/fork_gate.h"

#include <atomic>

#include "interpose/base/system.h"

namespace seep::fork_gate {
namespace {

constexpr uint64_t kTimeout = kSecond;
// The timeout is spent in short waits, so that a pause of the whole process uses up only one.
constexpr int kMostWaits = 100;

struct Gate {
  std::atomic<uint32_t> forks{0};  // those that are under way
  std::atomic<uint32_t> guards{0};
  std::atomic<uint64_t> closed_until{0};
};
constinit Gate gate;
constinit thread_local uint8_t own_guards = 0;

void AwaitNoGuard() {
  int timeouts = 0;
  for (uint32_t held = gate.guards; held != 0 && timeouts < kMostWaits; held = gate.guards) {
    if (!FutexWait(gate.guards, held, kTimeout / kMostWaits)) ++timeouts;
  }
}

void ReleaseGuard() {
  if (--gate.guards == 0) FutexWake(gate.guards, INT32_MAX);
}

}  // namespace

Guard::Guard(uint64_t timeout_nanos) {
  const uint64_t deadline = MonotonicNanos() + timeout_nanos;
  for (;;) {
    ++gate.guards;
    const uint32_t under_way = gate.forks;
    granted_ = own_guards != 0 || (under_way == 0 && MonotonicNanos() >= gate.closed_until);
    if (granted_) {
      ++own_guards;
      return;
    }
    ReleaseGuard();
    if (MonotonicNanos() >= deadline) return;
    FutexWait(gate.forks, under_way, kMillisecond / 10);
  }
}

Guard::~Guard() {
  if (!granted_) return;
  --own_guards;
  ReleaseGuard();
}

void BeforeFork() {
  ++gate.forks;
  AwaitNoGuard();
}

void AfterForkInParent() { --gate.forks; }

void AfterForkInChild() {
  gate.forks = 0;
  gate.guards = 0;
}

void BeforeRawClone() {
  gate.closed_until = MonotonicNanos() + kTimeout / 2;
  AwaitNoGuard();
}

}  // namespace seep::fork_gate
