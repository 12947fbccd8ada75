#include "interpose/core/java_recorder.h"

#include "interpose/base/reentry_guard.h"
#include "interpose/base/system.h"
#include "interpose/core/recorder.h"
#include "interpose/core/texts.h"
#include "interpose/core/thread_names.h"

namespace seep::java_recorder {
namespace {

// Holds for as long as the caller's ReentryGuard does.
bool IsCurrent(uint32_t generation) {
  return !recorder::Stopped() && generation == books::Generation();
}

}  // namespace

uint32_t SeriesFor(uint32_t generation, format::Resource resource, std::string_view type) {
  const ReentryGuard guard;
  if (!IsCurrent(generation)) return 0;
  SampleStack stack(format::Frame::Class(texts::Intern(format::TextKind::kJavaClass, {type})),
                    false);
  stack.SkipToJava();
  const uint64_t hash = StackTable::Hash(stack.frames());
  const uint32_t thread = thread_names::Current();
  const books::Access access;
  return access ? books::SeriesFor(stack.frames(), hash, thread, resource) : 0;
}

uint32_t Now() { return books::ages.Now(MonotonicNanos()); }

void CountObject(uint32_t generation, const SampledObject& object, bool is_new) {
  const ReentryGuard guard;
  if (!IsCurrent(generation)) return;
  const auto& [series, size, interval, birth] = object;
  const Weight weight = Weigh(size, interval);
  const books::Access access;
  if (!access) return;
  is_new ? books::tally.AddObjects(series, weight) : books::tally.SubtractObjects(series, weight);
  books::ages.AdjustLive(series, birth, AgeTable::Change::Of(weight, is_new ? 1 : -1), false);
  if (!is_new) books::ages.CountLifetime(series, birth, Now(), AgeTable::Change::Of(weight));
}

void CountWait(uint32_t generation, uint32_t series, uint64_t nanos) {
  const ReentryGuard guard;
  if (!IsCurrent(generation)) return;
  if (const books::Access access; access) books::tally.AddTime(series, nanos, 1);
}

}  // namespace seep::java_recorder
