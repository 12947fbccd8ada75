#include "interpose/sources/java/java_source.h"

#include "interpose/base/clock.h"
#include "interpose/collect/runtime_agent.h"

namespace seep {

uint32_t JavaSource::SeriesFor(format::Resource resource, std::string_view type) {
  const uint32_t name = collector_.texts.Intern(format::TextKind::kClass, {type});
  SampleStack stack(collector_.frame_buffers, format::Frame::Class(name), SampleStack::kInCall);
  stack.SkipToJava();
  const uint64_t hash = StackTable::Hash(stack.frames());
  const uint32_t thread = collector_.thread_names.Current();
  if (collector_.thread_names.IsOfAgent(thread)) return 0;
  const auto tables = collector_.tables.Lock();
  return tables ? tables->SeriesFor(stack.frames(), hash, thread, resource) : 0;
}

void JavaSource::CountObject(const SampledObject& object, bool is_new) {
  const auto& [series, size, interval, birth] = object;
  const Weight weight = Weigh(size, interval);
  const auto tables = collector_.tables.Lock();
  if (!tables) return;
  tables->ages.AdjustLive(series, birth, AgeTable::Change::Of(weight, is_new ? 1 : -1), false);
  if (is_new) return tables->totals.AddObjects(series, weight);
  tables->totals.SubtractObjects(series, weight);
  tables->ages.CountLifetime(series, birth, collector_.BirthTime(), AgeTable::Change::Of(weight));
}

void JavaSource::CountEvent(uint32_t series, uint64_t amount) {
  if (const auto tables = collector_.tables.Lock()) tables->totals.AddEvents(series, amount, 1);
}

void JavaSource::CountCollection(bool is_full) {
  ++collections_;
  if (is_full) ++full_collections_;
}

bool JavaSource::IsCollectionDue() {
  const uint64_t age = collector_.process.Age();
  if (age < next_collection_age_) return false;
  const auto tables = collector_.tables.LockToRead();
  if (!tables || tables->ages.AgingBytes(clock::Now(), false) < AgeTable::kLeastSuspectBytes) {
    return false;
  }
  // At this pace the last collection lies in the last third of the run, and an hour has 20 in all.
  next_collection_age_ = age / 2 * 3;
  return true;
}

void JavaSource::BeforeTick(Gauges& gauges) {
  collector_.events.NoteSource({runtime_agent.provided_events});
  const auto read = runtime_agent.read_collections.load();
  const Collections counts =
      read != nullptr ? read() : Collections{collections_, full_collections_};
  gauges.collections = counts.all;
  gauges.full_collections = counts.full;
}

void JavaSource::ChildAfterFork(bool) { collections_ = full_collections_ = 0; }

}  // namespace seep
