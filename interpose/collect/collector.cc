#include "interpose/collect/collector.h"

#include <algorithm>

#include "interpose/base/arena.h"
#include "interpose/base/clock.h"
#include "interpose/format/environment.h"
#include "unwinder/native_walk.h"

namespace seep {

bool Collector::Configure(const SamplingSettings& settings) {
  sampling = settings;
  events.Reset(settings.events);

  // The arena leaves a part of the cap for the libraries, the filter of live blocks, and the
  // background thread's stack.
  const uint64_t cap = settings.max_memory.value_or(
      settings.WantsDetail() ? SamplingSettings::kMemoryForDetail : format::kDefaultCap);
  arena::SetBudget(cap - std::max<uint64_t>(cap / 8, 4 << 20));

  clock::Choose();
  Lock::AdoptAll();
  modules::Start();
  HideModuleAt(&live_blocks);

  const auto locked = tables.Lock();
  if (!locked) return false;
  locked->ages.Start(clock::Now());
  return locked->stacks.Start() && locked->totals.Cover(locked->stacks.series().size() - 1);
}

bool Collector::AddMark(std::string_view name) {
  constexpr size_t kLongestName = 256;
  const uint32_t text = texts.Intern(format::TextKind::kMark, {First(name, kLongestName)});
  const auto locked = tables.LockToRead();
  return locked && text != 0 && marks.Append({clock::Now(), text});
}

bool Collector::RestartAfterFork() {
  process.RestartAfterFork();
  process.inherited_series = tables.unlocked().stacks.series().size();
  texts.ResetAfterFork();
  thread_names.ResetAfterFork();
  frame_buffers.ResetAfterFork();
  spare_stacks.ResetAfterFork();
  marks.Abandon();
  return tables.RestartAfterFork();
}

CallContext::CallContext(Collector& collector, uint32_t entry_point, Kind kind)
    : stack_(collector.frame_buffers, format::Frame(format::Frame::Kind::kEntryPoint, entry_point),
             kind == kCommit ? SampleStack::kPerhapsInHandler : SampleStack::kInCall),
      hash_(StackTable::Hash(stack_.frames())),
      thread_(kind == kSample ? collector.thread_names.Current()
                              : collector.thread_names.Recent()) {}

}  // namespace seep
