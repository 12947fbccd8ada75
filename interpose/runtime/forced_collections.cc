#include "interpose/runtime/forced_collections.h"

#include "interpose/base/reentry_guard.h"
#include "interpose/core/books.h"
#include "interpose/core/recorder.h"
#include "interpose/references/scan_schedule.h"
#include "interpose/runtime/identity.h"

namespace seep::forced_collections {
namespace {

constinit uint64_t next_age = kSecond;

}  // namespace

bool AreWanted() { return identity.forces_collections; }

bool TakeTurn() {
  const ReentryGuard guard;
  if (recorder::Stopped() || identity.Age() < next_age) return false;
  const books::Access access(books::Access::kRead);
  if (!access || books::ages.AgingBytes(MonotonicNanos(), false) < ScanSchedule::kLeastAgingBytes)
    return false;
  // The last one then lies in the last third of the run, and an hour has 20 in all.
  next_age = identity.Age() / 2 * 3;
  return true;
}

}  // namespace seep::forced_collections
