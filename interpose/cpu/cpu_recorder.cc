#include "interpose/cpu/cpu_recorder.h"

#include "interpose/base/arena.h"
#include "interpose/base/reentry_guard.h"
#include "interpose/base/slot_pool.h"
#include "interpose/core/recorder.h"
#include "interpose/core/thread_names.h"
#include "interpose/cpu/waiting_samples.h"
#include "unwinder/capture/native_walk.h"

extern "C" void seep_call_on_stack(void* argument, void (*function)(void*), void* top);

namespace seep::cpu_recorder {
namespace {

using format::Marker;
using WalkStack = std::array<char, 32 << 10>;

struct Sample {
  const mcontext_t& interrupted;
  uint64_t periods;
  uint64_t nanos;
};

void Book(const CpuSample& sample) {
  books::tally.AddTime(books::SeriesFor(sample.frames, StackTable::Hash(sample.frames),
                                        sample.thread, format::Resource::kCpu),
                       sample.nanos, sample.periods);
}

struct Stackless {
  std::atomic<uint64_t> periods{0};
  std::atomic<uint64_t> nanos{0};

  void Add(const Sample& sample) {
    nanos += sample.nanos;
    periods += sample.periods;
  }

  void Settle(Marker marker) {
    if (periods == 0) return;
    const std::array stack = {format::Frame(marker)};
    Book({stack, 0, periods.exchange(0), nanos.exchange(0)});
  }
};

constinit SlotPool<WalkStack> stacks;
constinit Stackless own;
constinit Stackless missed;
constinit WaitingSamples waiting;

void Take(void* argument) {
  const Sample& sample = *static_cast<Sample*>(argument);
  const Impatience impatience;
  PlacedModule module;
  if (modules::Find(InterruptedRegisters(sample.interrupted).pc, module) && IsHidden(module)) {
    return own.Add(sample);
  }
  const SampleStack stack(sample.interrupted);
  const CpuSample taken{stack.frames(), thread_names::Current(), sample.periods, sample.nanos};
  if (Impatience::HasRefused()) return missed.Add(sample);
  const books::Access access(books::Access::kRead);  // a child needs nothing that this changes
  if (access) {
    Book(taken);
    waiting.TakeAll(Book);
  } else if (!waiting.Add(taken)) {
    missed.Add(sample);
  }
}

}  // namespace

void Record(const mcontext_t& interrupted, uint64_t periods, uint64_t period_nanos) {
  Sample sample{interrupted, periods, periods * period_nanos};
  if (ReentryGuard::Inside()) return own.Add(sample);
  const ReentryGuard guard;
  if (!recorder::Wants(format::Event::kCpu)) return;
  const SlotPool<WalkStack>::Loan stack(stacks);
  if (stack.get() == nullptr) return missed.Add(sample);
  seep_call_on_stack(&sample, Take, stack.get() + 1);
}

void Settle() {
  waiting.TakeAll(Book);
  own.Settle(Marker::kOwnTime);
  missed.Settle(Marker::kMissed);
}

void ResetAfterFork() {
  stacks.ResetAfterFork();
  waiting.Forget();
  std::construct_at(&own);
  std::construct_at(&missed);
}

void Forget() {
  ResetAfterFork();
  stacks.Forget();
  arena::Wipe(&waiting, sizeof waiting);
}

}  // namespace seep::cpu_recorder
