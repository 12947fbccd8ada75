#include "interpose/sources/cpu/cpu_recorder.h"

#include "interpose/sources/cpu/walk_budget.h"
#include "unwinder/native_walk.h"

namespace seep {
namespace {

constinit thread_local WalkBudget walk_budget;

void Count(Tables& tables, const CpuSample& sample) {
  const uint32_t series = tables.SeriesFor(sample.frames, StackTable::Hash(sample.frames),
                                           sample.thread, format::Resource::kCpu);
  tables.totals.AddEvents(series, sample.nanos, sample.periods);
}

}  // namespace

void CpuRecorder::StacklessTime::Add(const Interrupt& interrupt) {
  nanos += interrupt.nanos;
  periods += interrupt.periods;
}

void CpuRecorder::StacklessTime::Flush(Tables& tables, format::Marker marker) {
  if (periods == 0) return;
  const std::array stack = {format::Frame(marker)};
  Count(tables, {stack, 0, periods.exchange(0), nanos.exchange(0)});
}

void CpuRecorder::CountRunningTime(Tables& tables, SampleStack& stack, uint32_t thread) {
  const WallSource::Time time = wall_.TakeRunningTime();
  if (time.nanos == 0) return;
  stack.Prepend(wall_.RunningFrame());
  const uint32_t series = tables.SeriesFor(stack.frames(), StackTable::Hash(stack.frames()), thread,
                                           format::Resource::kWall);
  tables.totals.AddEvents(series, time.nanos, time.samples);
}

void CpuRecorder::WalkAndCount(const Interrupt& interrupt) {
  const NonBlockingScope non_blocking;
  PlacedModule module;
  if (modules::Find(InterruptedRegisters(interrupt.context).pc, module) && IsHidden(module)) {
    return own_time_.Add(interrupt);
  }
  SampleStack stack(collector_.frame_buffers, interrupt.context);
  const CpuSample sample{stack.frames(), collector_.thread_names.Current(), interrupt.periods,
                         interrupt.nanos};
  if (NonBlockingScope::HasFailed()) return missed_time_.Add(interrupt);

  const bool has_cpu_time = interrupt.periods != 0;
  if (const auto tables = collector_.tables.LockToRead()) {
    if (has_cpu_time) Count(*tables, sample);
    pending_.TakeAll([&](const CpuSample& pending) { Count(*tables, pending); });
    CountRunningTime(*tables, stack, sample.thread);
  } else if (has_cpu_time && !pending_.Add(sample)) {
    missed_time_.Add(interrupt);
  }
}

void CpuRecorder::Record(Interrupt interrupt) {
  const bool may_walk = walk_budget.Earn(interrupt.nanos);
  if (!collector_.events.Wants(format::Event::kCpu)) {
    if (!wall_.HasRunningTime()) return;
    interrupt.periods = interrupt.nanos = 0;
  }
  if (interrupt.is_inside_seep) return own_time_.Add(interrupt);
  if (!may_walk) return missed_time_.Add(interrupt);
  const uint64_t start = ThreadCpuNanos();
  if (!collector_.spare_stacks.Run([&] { WalkAndCount(interrupt); })) missed_time_.Add(interrupt);
  walk_budget.Spend(ThreadCpuNanos() - start);
}

void CpuRecorder::Flush(Tables& tables) {
  pending_.TakeAll([&](const CpuSample& pending) { Count(tables, pending); });
  own_time_.Flush(tables, format::Marker::kOwnTime);
  missed_time_.Flush(tables, format::Marker::kMissed);
}

void CpuRecorder::ResetAfterFork() {
  pending_.Clear();
  own_time_.periods = own_time_.nanos = missed_time_.periods = missed_time_.nanos = 0;
}

}  // namespace seep
