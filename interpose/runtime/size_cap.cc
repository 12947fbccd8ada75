#include "interpose/runtime/size_cap.h"

#include <algorithm>

#include "interpose/base/system.h"
#include "interpose/core/books.h"
#include "interpose/core/recorder.h"
#include "interpose/core/texts.h"
#include "interpose/format/environment.h"
#include "interpose/runtime/compaction.h"
#include "interpose/runtime/identity.h"

namespace seep {
namespace {

constexpr uint64_t kMostPeriods = 1024;
// However small they are, a report's time grows with their number.
constexpr uint64_t kMostMoments = 1 << 14;
constexpr uint64_t kCapInMemory = 16 << 20;
constexpr uint64_t kCapForFineIntervals = 1 << 30;

}  // namespace

uint64_t SizeCap::Cap() {
  const uint64_t usual = recorder::WantsDetail() ? kCapForFineIntervals
                         : identity.is_attached  ? kCapInMemory
                                                 : format::kDefaultCap;
  return identity.max_file_bytes != 0 ? identity.max_file_bytes : usual;
}

void SizeCap::Count(uint64_t bytes) {
  largest_ = std::max(largest_ - largest_ / 16, bytes);
  ++moments_;
}

// The rest is for the ticks until merging is done, and for the names that the tool adds.
bool SizeCap::IsDue(const RecordingFile& file) const {
  return !is_merging_ && file.created() &&
         ((file.size() + largest_ > Cap() / 8 * 7 && file.size() >= next_size_) ||
          moments_ > kMostMoments);
}

bool SizeCap::IsReached(const RecordingFile& file) const {
  return is_merging_ && file.size() < Cap() && file.size() + 2 * largest_ > Cap() / 16 * 15;
}

void SizeCap::Merge(RecordingFile& file, bool in_host_table, bool (*may_go_on)()) {
  Compaction job{.from = file.original(),
                 .from_size = file.size(),
                 .to = file.replacement(),
                 .series_count = books::stacks.series().size(),
                 .end_micros = identity.MicrosAt(MonotonicNanos()),
                 .periods = periods_ == 0 ? kMostPeriods : std::min(2 * periods_, kMostPeriods),
                 .wanted_size = Cap() / 8 * 5,
                 .may_go_on = may_go_on};
  if (const books::Access access(books::Access::kRead); access)
    job.peak_micros = identity.MicrosAt(books::tally.peak_time());
  is_merging_ = true;
  const uint64_t size = file.BeginReplacement(in_host_table) ? Compact(job) : 0;
  const bool was_interrupted = size == 0 && !may_go_on();
  is_merging_ = false;
  const bool is_replaced = file.EndReplacement(size, job.from_size);
  if (was_interrupted) return;
  moments_ = 0;
  if (is_replaced) periods_ = job.periods;
  // Merging pays only once there is more to merge.
  const bool fits = file.size() < Cap();
  next_size_ = file.size() + (fits ? Cap() / 16 : file.size() / 2);
  if (fits) return;
  texts::Intern(format::TextKind::kWarning,
                {"over_cap:The recording has outgrown its cap, because ",
                 is_replaced ? "that is too small for this many stacks."
                             : "the process could not write a smaller copy beside it."});
}

}  // namespace seep
