#include "interpose/core/recorder.h"

#include "interpose/base/environment.h"
#include "interpose/base/reentry_guard.h"
#include "interpose/core/pacer.h"
#include "interpose/core/sample_stack.h"
#include "interpose/core/sampler.h"
#include "interpose/core/texts.h"
#include "interpose/core/thread_names.h"
#include "interpose/format/environment.h"
#include "interpose/format/quantity.h"

namespace seep::recorder {

constinit LiveBlocks live_blocks;

namespace {

enum class State { kNew, kRecording, kStopped };

// An interval finer than the pacer's is a request for detail, and needs the memory for it.
constexpr size_t kBudgetForFineIntervals = size_t{8} << 30;
constexpr uint64_t kCountdownWhileStopped = uint64_t{1} << 32;

constinit std::atomic<State> state{State::kNew};
constinit std::atomic<uint64_t> lost_samples{0};
constinit std::atomic<uint64_t> growth_limit{UINT64_MAX};
constinit std::atomic<void (*)()> growth_bell{nullptr};

constinit Lock lock;
constinit StackTable stacks;
constinit Tally tally;
constinit Pacer pacer;
constinit std::atomic<bool> changing{false};  // read by a forked child

// Holds the lock in order to change the live blocks and their totals.
class [[nodiscard]] Changing {
 public:
  Changing() : holding_(lock) {
    if (holding_) changing.store(true, std::memory_order_relaxed);
    std::atomic_signal_fence(std::memory_order_seq_cst);
  }
  ~Changing() {
    if (holding_) changing.store(false, std::memory_order_release);
  }

  explicit operator bool() const { return static_cast<bool>(holding_); }

 private:
  Holding holding_;
};

bool Recording() { return state.load(std::memory_order_acquire) == State::kRecording; }

void Subtract(const std::optional<Block>& block) {
  if (block) tally.Subtract(block->series, Weigh(block->size, block->interval));
}

bool Configure() {
  const std::string_view setting = GetVariable(format::kIntervalVariable);
  if (!setting.empty()) {
    const auto interval = format::ParseSize(setting);
    if (!interval || *interval > format::kMaxInterval) {
      Complain({"not recording: ", format::kIntervalVariable, " is \"", setting,
                "\", which is not a size from 0 to 1G, such as 512k"});
      return false;
    }
    pacer.Fix(static_cast<uint32_t>(*interval));
    if (*interval < Pacer::kFinest) arena::SetBudget(kBudgetForFineIntervals);
  }
  Lock::AdoptAll();
  modules::Start();
  return stacks.Start() && tally.Cover(StackTable::kOverflowSeries);
}

void Record(uint32_t entry_point, uintptr_t address, Block block,
            const std::optional<Block>& replaced) {
  const uint64_t start = MonotonicNanos();
  const SampleStack stack(format::Frame(format::Frame::Kind::kEntryPoint, entry_point));
  const uint64_t hash = StackTable::Hash(stack.frames());
  const uint32_t thread = thread_names::Current();
  const Weight weight = Weigh(block.size, block.interval);
  uint64_t live_bytes = 0;
  if (const Changing access; access) {
    Subtract(replaced);
    Subtract(live_blocks.Remove(address));  // its free went around the hooks
    block.series = stacks.SeriesFor(stack.frames(), hash, thread, format::Resource::kMalloc);
    if (!tally.Cover(block.series)) block.series = StackTable::kOverflowSeries;
    if (live_blocks.Insert(address, block)) {
      tally.Add(block.series, weight, start);
    } else {
      ++lost_samples;
    }
    live_bytes = tally.live_bytes();
    pacer.Account(start, MonotonicNanos(), live_bytes);
  }
  if (live_bytes > growth_limit.load(std::memory_order_relaxed) &&
      growth_limit.exchange(UINT64_MAX) != UINT64_MAX) {
    growth_bell.load()();
  }
}

}  // namespace

bool Start() {
  // Until libc has set itself up, only the loader allocates.
  if (state.load(std::memory_order_acquire) == State::kNew && environ != nullptr) {
    const Holding holding(lock);
    if (holding && state == State::kNew) state = Configure() ? State::kRecording : State::kStopped;
  }
  return Recording();
}

void Stop() { state = State::kStopped; }

void CountdownExpired(uint32_t entry_point, void* address, size_t size,
                      const std::optional<Block>& replaced) {
  Sampler& sampler = thread_sampler;
  ++sampler.expiries;
  if (ReentryGuard::Inside()) return;
  const ReentryGuard guard;
  if (!Start()) {
    if (state == State::kStopped) sampler.countdown = kCountdownWhileStopped;
    return;
  }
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
    Record(entry_point, reinterpret_cast<uintptr_t>(address), {size, 0, sampler.interval},
           replaced);
  }
  sampler.Draw(pacer.interval());
}

void Release(void* address) {
  const auto key = reinterpret_cast<uintptr_t>(address);
  if (key == 0 || ReentryGuard::Inside() || !Recording() || !live_blocks.Contains(key)) return;
  const ReentryGuard guard;
  if (const Changing access; access) Subtract(live_blocks.Remove(key));
}

std::optional<Block> Withdraw(void* address) {
  const auto key = reinterpret_cast<uintptr_t>(address);
  if (key == 0 || ReentryGuard::Inside() || !Recording() || !live_blocks.MayContain(key)) {
    return std::nullopt;
  }
  const ReentryGuard guard;
  const Changing access;
  return access ? live_blocks.Remove(key) : std::nullopt;
}

void Settle(const Block& block) {
  const ReentryGuard guard;
  if (const Changing access; access) Subtract(block);
}

void Reinstate(void* address, const Block& block) {
  const ReentryGuard guard;
  const Changing access;
  if (access && !live_blocks.Insert(reinterpret_cast<uintptr_t>(address), block)) {
    Subtract(block);
    ++lost_samples;
  }
}

bool RestartAfterFork() {
  const bool whole = !changing.exchange(false);
  lock.ResetAfterFork();
  modules::ResetAfterFork();
  texts::ResetAfterFork();
  thread_names::ResetAfterFork();
  SampleStack::ResetAfterFork();
  Lock::AdoptAll();
  if (!whole) live_blocks.Abandon();
  tally.RestartAfterFork(whole);
  growth_limit = UINT64_MAX;
  lost_samples = 0;
  thread_sampler = {};  // or all children would sample the same allocations
  return whole;
}

void WatchGrowth(uint64_t limit, void (*ring)()) {
  growth_bell = ring;
  growth_limit = limit;
}

void SetLoad(double cpus) { pacer.SetLoad(cpus); }

uint32_t Interval() { return pacer.interval(); }

uint64_t LostSamples() { return lost_samples; }

const StackTable& Stacks() { return stacks; }

TallyAccess::TallyAccess() : holding_(lock) {}

Tally* TallyAccess::get() const { return holding_ ? &tally : nullptr; }

}  // namespace seep::recorder
