#include "interpose/writer/size_cap.h"

#include <algorithm>

#include "interpose/base/system.h"
#include "interpose/format/environment.h"
#include "interpose/writer/compaction.h"

namespace seep {
namespace {

constexpr uint64_t kMostPeriods = 1024;
// However small ticks and censuses are, a report's time grows with their number.
constexpr uint64_t kMostRecords = 1 << 14;
constexpr uint64_t kCapInMemory = 16 << 20;
constexpr uint64_t kCapForFineIntervals = 1 << 30;

}  // namespace

uint64_t SizeCap::Cap() const {
  const uint64_t usual = collector_.sampling.WantsDetail() ? kCapForFineIntervals
                         : collector_.output.IsAttached()  ? kCapInMemory
                                                           : format::kDefaultCap;
  return collector_.output.max_file_bytes != 0 ? collector_.output.max_file_bytes : usual;
}

void SizeCap::Count(uint64_t bytes) {
  largest_ = std::max(largest_ - largest_ / 16, bytes);
  ++records_;
}

// The last eighth of the cap is for the ticks until merging is done, and for the names that the
// tool adds.
bool SizeCap::IsDue(const RecordingFile& file) const {
  return !is_merging_ && file.created() &&
         ((file.size() + largest_ > Cap() / 8 * 7 && file.size() >= next_size_) ||
          records_ > kMostRecords);
}

bool SizeCap::IsReached(const RecordingFile& file) const {
  return is_merging_ && file.size() < Cap() && file.size() + 2 * largest_ > Cap() / 16 * 15;
}

void SizeCap::Merge(RecordingFile& file, KeepGoing keep_going) {
  Compaction job{.from = file.original(),
                 .from_size = file.size(),
                 .to = file.replacement(),
                 .series_count = collector_.tables.unlocked().stacks.series().size(),
                 .end_micros = collector_.process.MicrosAt(clock::Now()),
                 .periods = periods_ == 0 ? kMostPeriods : std::min(2 * periods_, kMostPeriods),
                 .wanted_size = Cap() / 8 * 5,
                 .keep_going = keep_going};
  if (const auto tables = collector_.tables.LockToRead())
    job.peak_micros = collector_.process.MicrosAt(tables->totals.peak_time());
  is_merging_ = true;
  const uint64_t size = file.BeginReplacement() ? Compact(job) : 0;
  const bool was_interrupted = size == 0 && !keep_going();
  is_merging_ = false;
  const bool is_replaced = file.EndReplacement(size, job.from_size);
  if (was_interrupted) return;
  records_ = 0;
  if (is_replaced) periods_ = job.periods;
  // Merging pays only once there is more to merge.
  const bool fits = file.size() < Cap();
  next_size_ = file.size() + (fits ? Cap() / 16 : file.size() / 2);
  if (fits) return;
  collector_.Warn({"over_cap:The recording is larger than --max-file-size, because ",
                   is_replaced ? "that limit is too small for this many stacks. Raise it."
                               : "the process could not write a smaller copy beside it."});
}

}  // namespace seep
