#include "interpose/session/current_session.h"

#include <unistd.h>

#include <array>
#include <atomic>
#include <cstddef>
#include <memory>
#include <new>

#include "interpose/base/arena.h"
#include "interpose/base/platform/libc.h"
#include "interpose/base/sandbox.h"
#include "interpose/base/system.h"
#include "unwinder/native_walk.h"

namespace seep {
namespace {

constexpr uint64_t kReleaseTimeout = 2 * kSecond;

enum class State {
  kNeverUsed,
  kReleased,
  kClosed,  // it is being created or released, and no reference is granted

  // In the states from here on, there is a session.
  kUnconfigured,
  kRecording,
  kStopped,
};

struct Slot {
  std::atomic<State> state{State::kNeverUsed};
  uint32_t generation = 0;
  alignas(Session) std::array<std::byte, sizeof(Session)> storage{};

  Session& session() { return *std::launder(reinterpret_cast<Session*>(storage.data())); }
  void Construct() { new (storage.data()) Session(++generation); }
  bool Change(State from, State to) { return state.compare_exchange_strong(from, to); }

  bool Configure(const std::optional<SamplingSettings>& settings) {
    const bool is_ready = settings && session().Configure(*settings);
    state = is_ready ? State::kRecording : State::kStopped;
    return is_ready;
  }
};
constinit Slot slot;

// The loader allocates before libc has set up the environment. The allocator may map memory then,
// which the session must know of, so it is constructed first and configured later.
[[gnu::noinline]] void CreateFirst() {
  if (slot.Change(State::kNeverUsed, State::kClosed)) {
    const bool can_record = current_session::CanRecord();
    if (can_record) slot.Construct();
    slot.state = can_record ? State::kUnconfigured : State::kReleased;
  }
  if (environ != nullptr && slot.Change(State::kUnconfigured, State::kClosed)) {
    slot.Configure(SamplingSettings::Parse(SamplingSettings::Typed::FromEnvironment()));
  }
}

bool IsBeforeFirst(State state) {
  return state == State::kNeverUsed || state == State::kUnconfigured;
}

}  // namespace

SessionRef::SessionRef(Need need) {
  const auto serves = [need](State state) {
    return state == State::kRecording || (need == kAny && state >= State::kUnconfigured) ||
           (need == kMappings && state == State::kUnconfigured);
  };
  const State before = slot.state.load(std::memory_order_relaxed);
  const bool creates = need != kAny && IsBeforeFirst(before);
  if (!creates && !serves(before)) return;

  // emplace() would test for an earlier guard, and GCC 14 warns of that dead path.
  std::construct_at(&guard_, std::in_place);
  if (creates) CreateFirst();
  // Only a reading under the guard counts: Release() closes the slot first, and then counts guards.
  if (!serves(slot.state)) return;
  const bool needs_memory = need == kMemory || need == kMappings;
  if (needs_memory && !slot.session().collector.events.Wants(format::Event::kMemory)) return;
  session_ = &slot.session();
}

namespace current_session {

bool IsRecording() { return slot.state.load(std::memory_order_acquire) == State::kRecording; }

void Stop() {
  if (!slot.Change(State::kRecording, State::kStopped))
    slot.Change(State::kUnconfigured, State::kStopped);
}

bool CanRecord() {
  if (!HasSupportedLibc()) return false;
  sandbox::ExamineInherited();
  return sandbox::Allows(Purpose::kRecording);
}

bool Create(const SamplingSettings& settings) {
  slot.state = State::kClosed;
  slot.Construct();
  return slot.Configure(settings);
}

bool HoldsMemory() { return slot.state >= State::kClosed; }

bool Release() {
  if (slot.Change(State::kNeverUsed, State::kReleased) || !HoldsMemory()) return true;
  slot.state = State::kClosed;
  const uint64_t deadline = MonotonicNanos() + kReleaseTimeout;
  while (ReentryGuard::ThreadsInside() > 1) {  // the caller is one
    if (MonotonicNanos() > deadline) return false;
    SleepNanos(kMillisecond / 4);
  }
  live_blocks.Clear();
  pool_blocks.Clear();
  ClearFrameRuleCache();
  arena::Wipe(slot.storage.data(), slot.storage.size());
  arena::UnmapAll();
  slot.state = State::kReleased;
  return true;
}

}  // namespace current_session
}  // namespace seep
