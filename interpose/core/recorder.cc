#include "interpose/core/recorder.h"

#include <memory>

#include "interpose/base/environment.h"
#include "interpose/base/reentry_guard.h"
#include "interpose/core/pacer.h"
#include "interpose/core/sampler.h"
#include "interpose/core/texts.h"
#include "interpose/core/thinning.h"
#include "interpose/core/thread_names.h"
#include "interpose/format/environment.h"
#include "interpose/format/quantity.h"

namespace seep::recorder {

namespace {

using books::ages;
using books::live_blocks;
using books::tally;

enum class State { kNew, kRecording, kStopped };

constexpr size_t kMemoryForDetail = size_t{8} << 30;
// A thread notices a new recording after this much.
constexpr uint64_t kCountdownWhileStopped = 16 << 10;

constinit std::atomic<State> state{State::kNew};
constinit std::atomic<uint64_t> lost_samples{0};
constinit std::atomic<bool> has_thinned{false};
constinit std::atomic<bool> wants_detail{false};
constinit Pacer pacer;
constinit bool is_interval_chosen = false;
constinit bool is_memory_chosen = false;
constinit std::atomic<void (*)()> observer{nullptr};
constinit std::atomic<uint32_t> wanted_events{format::kDefaultEvents.bits};
constinit std::atomic<uint32_t> sources{format::kDefaultEvents.bits};
constinit std::atomic<uint32_t> events_seen{0};
constinit std::atomic<uint64_t> cpu_period{0};
constinit thread_local uint32_t generation_of_withdrawn = 0;

bool Recording() { return state.load(std::memory_order_acquire) == State::kRecording; }

void Notify() {
  if (const auto notify = observer.load(std::memory_order_relaxed)) notify();
}

void Subtract(const std::optional<Block>& block) {
  if (!block) return;
  const Weight weight = Weigh(block->size, block->interval);
  tally.Subtract(block->series, weight);
  ages.AdjustLive(block->series, block->birth, AgeTable::Change::Of(weight, -1), true);
  ages.CountLifetime(block->series, block->birth, ages.Now(MonotonicNanos()),
                     AgeTable::Change::Of(weight));
}

// The recording may have ended, and another begun, in the middle of a realloc.
bool IsWithdrawnCurrent() { return Recording() && generation_of_withdrawn == books::Generation(); }

void SetBit(std::atomic<uint32_t>& events, format::Event event, bool value) {
  const uint32_t bit = format::EventSet::Of(event).bits;
  value ? events.fetch_or(bit) : events.fetch_and(~bit);
  events_seen |= wanted_events & sources;
}

bool Refuse(const char* variable, std::string_view value, std::string_view expected) {
  Complain({"not recording: ", variable, " is \"", value, "\", which is not ", expected});
  return false;
}

bool Configure(const Settings& settings) {
  std::construct_at(&pacer);
  const auto interval = format::ParseInterval(settings.interval);
  const auto memory = format::ParseMaxMemory(settings.max_memory);
  if (!settings.interval.empty() && !interval) {
    return Refuse(format::kIntervalVariable, settings.interval, format::kExpectedInterval);
  }
  if (!settings.max_memory.empty() && !memory) {
    return Refuse(format::kMaxMemoryVariable, settings.max_memory, format::kExpectedMaxMemory);
  }
  const auto events = format::ParseEvents(settings.events);
  const auto frequency = format::ParseFrequency(settings.frequency);
  if (!settings.events.empty() && !events) {
    return Refuse(format::kEventVariable, settings.events, format::kExpectedEvents);
  }
  if (!settings.frequency.empty() && !frequency) {
    return Refuse(format::kFrequencyVariable, settings.frequency, format::kExpectedFrequency);
  }
  wanted_events = events.value_or(format::kDefaultEvents).bits;
  events_seen = wanted_events & sources;
  cpu_period = kSecond / frequency.value_or(format::kDefaultFrequency);
  if (interval) pacer.Fix(static_cast<uint32_t>(*interval));
  is_interval_chosen = interval.has_value();
  is_memory_chosen = memory.has_value();
  wants_detail = interval && *interval < Pacer::kFinest;
  // The rest is for the libraries, the filter of live blocks, and the thread's stack.
  const uint64_t all = memory.value_or(wants_detail ? kMemoryForDetail : format::kDefaultCap);
  arena::SetBudget(all - std::max<uint64_t>(all / 8, 4 << 20));
  ages.Start(MonotonicNanos());
  Lock::AdoptAll();
  modules::Start();
  HideModuleAt(&state);
  return books::stacks.Start() && tally.Cover(books::stacks.series().size() - 1);
}

bool Insert(uintptr_t address, const Block& block) {
  if (live_blocks.Insert(address, block)) return true;
  if (live_blocks.size() == 0) return false;
  pacer.LimitSamples(live_blocks.size());
  Thin(live_blocks, tally, ages, thread_sampler);
  has_thinned = true;
  return live_blocks.Insert(address, block);
}

void Record(uint32_t entry_point, uintptr_t address, Block block,
            const std::optional<Block>& replaced) {
  const uint64_t start = MonotonicNanos();
  const Origin origin(entry_point, Origin::kSample);
  const Weight weight = Weigh(block.size, block.interval);
  if (const books::Access access; access) {
    if (IsWithdrawnCurrent()) Subtract(replaced);
    Subtract(live_blocks.Remove(address));  // its free went around the hooks
    block.series = origin.Series(format::Resource::kMalloc, address);
    block.birth = ages.Now(start);
    if (Insert(address, block)) {
      tally.Add(block.series, weight, start);
      ages.AdjustLive(block.series, block.birth, AgeTable::Change::Of(weight), true);
    } else {
      ++lost_samples;
    }
    pacer.Account(start, MonotonicNanos(), tally.live_bytes());
  }
  Notify();
}

}  // namespace

Origin::Origin(uint32_t entry_point, Occasion occasion)
    : stack_(format::Frame(format::Frame::Kind::kEntryPoint, entry_point), occasion == kCommit),
      hash_(StackTable::Hash(stack_.frames())),
      thread_(occasion == kSample ? thread_names::Current() : thread_names::Recent()) {}

bool Start() {
  // Until libc has set itself up, only the loader allocates.
  if (state.load(std::memory_order_acquire) == State::kNew && environ != nullptr) {
    const books::Access access;
    if (access && state == State::kNew) Restart(SettingsInEnvironment());
  }
  return Recording();
}

Settings SettingsInEnvironment() {
  return {GetVariable(format::kIntervalVariable), GetVariable(format::kMaxMemoryVariable),
          GetVariable(format::kEventVariable), GetVariable(format::kFrequencyVariable)};
}

bool Restart(const Settings& settings) {
  state = Configure(settings) ? State::kRecording : State::kStopped;
  return Recording();
}

void Forget() {
  books::Forget();
  texts::Forget();
  thread_names::Forget();
  SampleStack::Forget();
  ForgetFrameRules();
  lost_samples = 0;
  has_thinned = false;
}

void Stop() { state = State::kStopped; }

bool Stopped() { return state.load(std::memory_order_relaxed) == State::kStopped; }

bool StartForMemory() { return Start() && !IgnoresMemory(); }
bool IgnoresMemory() { return Stopped() || !WantedEvents().Has(format::Event::kMemory); }

bool Wants(format::Event event) { return Recording() && WantedEvents().Has(event); }
void SetWanted(format::Event event, bool is_wanted) { SetBit(wanted_events, event, is_wanted); }
format::EventSet WantedEvents() { return {wanted_events.load(std::memory_order_relaxed)}; }
void SetSource(format::Event event, bool exists) { SetBit(sources, event, exists); }
format::EventSet EventsSeen() { return {events_seen}; }
uint64_t CpuPeriod() { return cpu_period; }

void CountdownExpired(uint32_t entry_point, void* address, size_t size,
                      const std::optional<Block>& replaced) {
  Sampler& sampler = thread_sampler;
  ++sampler.expiries;
  if (ReentryGuard::Inside()) return;
  if (IgnoresMemory()) {
    if (replaced) Settle(*replaced);
    sampler = {.countdown = kCountdownWhileStopped, .expiries = sampler.expiries};
    return;
  }
  const ReentryGuard guard;
  if (!StartForMemory()) return;
  if (!sampler.seeded()) {
    sampler.Seed(MonotonicNanos() ^ reinterpret_cast<uintptr_t>(&sampler));
    sampler.Draw(pacer.interval());
    if (size < sampler.countdown) {
      sampler.countdown -= size;
      if (replaced) Settle(*replaced);
      return;
    }
  }
  if (address != nullptr) {
    Record(entry_point, reinterpret_cast<uintptr_t>(address),
           {.size = std::min<uint64_t>(size, Block::kLargest), .interval = sampler.interval},
           replaced);
  }
  sampler.Draw(pacer.interval());
}

void Release(void* address) {
  const auto key = reinterpret_cast<uintptr_t>(address);
  if (key == 0 || ReentryGuard::Inside() || !Recording() || !live_blocks.Contains(key)) return;
  const ReentryGuard guard;
  if (!Recording()) return;
  if (const books::Access access; access) Subtract(live_blocks.Remove(key));
  Notify();
}

std::optional<Block> Withdraw(void* address) {
  const auto key = reinterpret_cast<uintptr_t>(address);
  if (key == 0 || ReentryGuard::Inside() || !Recording() || !live_blocks.Contains(key)) {
    return std::nullopt;
  }
  const ReentryGuard guard;
  if (!Recording()) return std::nullopt;
  generation_of_withdrawn = books::Generation();
  const books::Access access;
  return access ? live_blocks.Remove(key) : std::nullopt;
}

void Settle(const Block& block) {
  const ReentryGuard guard;
  if (!IsWithdrawnCurrent()) return;
  if (const books::Access access; access) Subtract(block);
}

void Reinstate(void* address, const Block& block) {
  const ReentryGuard guard;
  if (!IsWithdrawnCurrent()) return;
  const books::Access access;
  if (access && !Insert(reinterpret_cast<uintptr_t>(address), block)) {
    Subtract(block);
    ++lost_samples;
  }
}

bool RestartAfterFork() {
  modules::ResetAfterFork();
  texts::ResetAfterFork();
  thread_names::ResetAfterFork();
  SampleStack::ResetAfterFork();
  const bool whole = books::RestartAfterFork();
  Lock::AdoptAll();
  lost_samples = 0;
  thread_sampler = {};  // or all children would sample the same allocations
  return whole;
}

void SampleEverything(bool is_wanted) {
  const books::Access access;
  if (!access || is_interval_chosen) return;
  is_wanted ? pacer.Fix(0) : pacer.Adapt();
  if (is_wanted && !is_memory_chosen) arena::SetBudget(kMemoryForDetail);
  thread_sampler.countdown = thread_sampler.random_state = 0;
}

void SetObserver(void (*new_observer)()) { observer = new_observer; }

void SetLoad(double cpus) { pacer.SetLoad(cpus); }

uint32_t Interval() { return pacer.interval(); }

uint64_t LostSamples() { return lost_samples; }

bool HasThinned() { return has_thinned; }

bool WantsDetail() { return wants_detail; }

}  // namespace seep::recorder
