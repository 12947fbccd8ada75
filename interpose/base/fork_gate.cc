#include "interpose/base/fork_gate.h"

#include <atomic>

#include "interpose/base/system.h"

namespace seep::fork_gate {
namespace {

constexpr uint64_t kPatience = kSecond;

constinit std::atomic<uint32_t> forks{0};
constinit std::atomic<uint32_t> passes{0};
constinit std::atomic<uint64_t> shut_until{0};
constinit thread_local uint8_t own_passes = 0;

void AwaitNoPass() {
  if (passes == 0) return;
  const uint64_t deadline = MonotonicNanos() + kPatience;
  for (uint32_t held = passes; held != 0 && MonotonicNanos() < deadline; held = passes) {
    FutexWait(passes, held, kPatience);
  }
}

void GiveBack() {
  if (--passes == 0) FutexWake(passes, INT32_MAX);
}

}  // namespace

Pass::Pass(uint64_t patience_nanos) {
  const uint64_t deadline = MonotonicNanos() + patience_nanos;
  for (;;) {
    ++passes;
    const uint32_t under_way = forks;
    granted_ = own_passes != 0 || (under_way == 0 && MonotonicNanos() >= shut_until);
    if (granted_) {
      ++own_passes;
      return;
    }
    GiveBack();
    if (MonotonicNanos() >= deadline) return;
    FutexWait(forks, under_way, kMillisecond / 10);
  }
}

Pass::~Pass() {
  if (!granted_) return;
  --own_passes;
  GiveBack();
}

void BeforeFork() {
  ++forks;
  AwaitNoPass();
}

void AfterForkInParent() { --forks; }

void AfterForkInChild() {
  forks = 0;
  passes = 0;
}

void BeforeRawClone() {
  shut_until = MonotonicNanos() + kPatience / 2;
  AwaitNoPass();
}

}  // namespace seep::fork_gate
