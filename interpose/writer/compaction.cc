#include "interpose/writer/compaction.h"

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

#include "interpose/base/arena.h"
#include "interpose/base/system.h"
#include "interpose/platform/syscall.h"
#include "interpose/writer/chunk_buffer.h"
#include "interpose/writer/record_scanner.h"

namespace seep {
namespace {

using format::Record;
using Field = RecordScanner::Field;
using Place = RecordScanner::Place;
using Span = RecordScanner::Span;

// A verdict needs at least this many ticks.
constexpr uint64_t kFewestPeriods = 16;
constexpr size_t kChunkBytes = 32 << 10;

// Ticks, censuses and ages are alike: a time, some figures, and rows that each replace an earlier
// one.
struct Kind {
  Record record;
  uint32_t rows_tag;
  uint32_t peak_tag;
  size_t key_width;
  size_t width;
  uint64_t periods_per_record = 1;
};
constexpr Kind kTicks{Record::kTick, static_cast<uint32_t>(format::TickField::kChanges),
                      static_cast<uint32_t>(format::TickField::kIsPeak), 1,
                      1 + format::kChangeValues};
constexpr Kind kCensuses{Record::kCensus, static_cast<uint32_t>(format::CensusField::kUsage), 0, 2,
                         format::kUsageValues};
// Ages hold their own history, so earlier records serve only reports that end early.
constexpr Kind kAges{
    Record::kAges, static_cast<uint32_t>(format::AgesField::kChanges), 0, 2, format::kAgeValues, 8};
constexpr auto kMicrosTag = static_cast<uint32_t>(format::TickField::kMicros);
static_assert(kMicrosTag == static_cast<uint32_t>(format::CensusField::kMicros));
static_assert(kMicrosTag == static_cast<uint32_t>(format::AgesField::kMicros));

struct TimedRecord {
  Span fields;
  Span rows;
  uint64_t micros = 0;
  bool is_peak = false;
};

// Where in the file each key has its latest row. Series never share a slot. Other keys rarely do,
// and then a row stays that could have gone, which the later one still overrides.
class LatestRows {
 public:
  explicit LatestRows(uint32_t series_count)
      : count_(std::bit_ceil(std::max(series_count, 1U << 15))),
        slots_(static_cast<Slot*>(arena::Map(count_ * sizeof(Slot), arena::Priority::kEssential))) {
  }
  LatestRows(const LatestRows&) = delete;
  LatestRows& operator=(const LatestRows&) = delete;
  ~LatestRows() { arena::Unmap(slots_, count_ * sizeof(Slot)); }

  explicit operator bool() const { return slots_ != nullptr; }
  void Note(uint64_t key, uint64_t offset) { SlotOf(key) = {key, static_cast<uint32_t>(offset)}; }
  bool IsReplaced(uint64_t key, uint64_t offset) const {
    return SlotOf(key).key == key && SlotOf(key).offset != static_cast<uint32_t>(offset);
  }

 private:
  struct [[gnu::packed]] Slot {
    uint64_t key;
    uint32_t offset;
  };
  Slot& SlotOf(uint64_t key) const { return slots_[(key + (key >> 32) * 7919) & (count_ - 1)]; }

  size_t count_;
  Slot* slots_;
};

class Compactor {
 public:
  explicit Compactor(Compaction& job)
      : job_(job), scanner_(job.from, job.from_size), latest_(job.series_count) {}
  Compactor(const Compactor&) = delete;
  Compactor& operator=(const Compactor&) = delete;
  ~Compactor() { out_.Unmap(); }

  uint64_t Run() {
    out_.BeginChunk();
    if (!latest_ || !CopyDefinitions()) return 0;
    const uint64_t start = size_;
    for (; !Merge(kTicks) || !Merge(kCensuses) || !Merge(kAges);
         job_.periods = std::max(job_.periods / 2, kFewestPeriods)) {
      if (!std::exchange(is_too_large_, false)) return 0;
      size_ = start;
    }
    return Syscall(SYS_ftruncate, job_.to.Descriptor(), size_) == 0 ? size_ : 0;
  }

 private:
  bool Write(size_t least) {
    if (out_.failed() || scanner_.failed()) return false;
    if (out_.bytes().size() < least) return true;
    out_.EndChunk();
    if (!WriteAt(job_.to.Descriptor(), out_.bytes(), size_)) return false;
    size_ += out_.bytes().size();
    out_.Clear();
    out_.BeginChunk();
    is_too_large_ = may_give_up_ && size_ > job_.wanted_size && job_.periods > kFewestPeriods;
    return !is_too_large_;
  }

  void Copy(Span span) {
    while (span.start < span.end) out_.Append(scanner_.NextBytes(span));
  }

  bool CopyDefinitions() {
    Place place = RecordScanner::kFirstPlace;
    // Of these, only the last record counts.
    constexpr std::array kReplaced = {Record::kScan, Record::kSharing, Record::kFaults,
                                      Record::kDeadlocks};
    std::array<Span, kReplaced.size()> last{};
    while (const std::optional<Field> field = scanner_.NextRecord(place)) {
      const auto record = static_cast<Record>(field->tag);
      const size_t replaced = std::ranges::find(kReplaced, record) - kReplaced.begin();
      if (replaced < last.size()) last[replaced] = field->whole;
      if (record == Record::kTick || record == Record::kCensus || record == Record::kAnswer ||
          record == Record::kAges || record == Record::kLiveSamples || replaced < last.size())
        continue;
      Copy(field->whole);
      if (!job_.keep_going() || !Write(kChunkBytes)) return false;
    }
    for (const Span span : last) Copy(span);
    return may_give_up_ = Write(0);
  }

  std::optional<TimedRecord> NextOfKind(const Kind& kind, Place& place) {
    std::optional<Field> record;
    while ((record = scanner_.NextRecord(place)) &&
           static_cast<Record>(record->tag) != kind.record) {
    }
    if (!record) return std::nullopt;
    TimedRecord moment{record->content};
    while (const std::optional<Field> field = scanner_.NextField(record->content)) {
      if (field->tag == kMicrosTag) moment.micros = field->number;
      if (field->tag == kind.rows_tag) moment.rows = field->content;
      moment.is_peak |= field->tag == kind.peak_tag;
    }
    return moment;
  }

  // Calls visit(key, row).
  template <typename Visit>
  void ForEachRow(const Kind& kind, Span rows, Visit visit) {
    while (rows.start < rows.end) {
      const uint64_t start = rows.start;
      uint64_t key = 0;
      for (size_t column = 0; column < kind.width; ++column) {
        const uint64_t number = scanner_.NextNumber(rows);
        if (column < kind.key_width) key |= number << 32 * column;
      }
      visit(key, Span{start, rows.start});
    }
  }

  // Writes `last`, with the rows of all moments from `place` up to it.
  bool WriteMerged(const Kind& kind, Place& place, const TimedRecord& last) {
    out_.Nested(kind.record, [&] {
      for (Span fields = last.fields;
           const std::optional<Field> field = scanner_.NextField(fields);) {
        if (field->tag != kind.rows_tag) Copy(field->whole);
      }
      out_.Nested(kind.rows_tag, [&] {
        while (const std::optional<TimedRecord> moment = NextOfKind(kind, place)) {
          ForEachRow(kind, moment->rows, [&](uint64_t key, Span row) {
            if (!latest_.IsReplaced(key, row.start)) Copy(row);
          });
          if (moment->fields.start == last.fields.start) break;
        }
      });
    });
    // A chunk may not end with a peak.
    return last.is_peak || Write(kChunkBytes);
  }

  bool Merge(const Kind& kind) {
    const uint64_t period = job_.end_micros / (job_.periods / kind.periods_per_record) + 1;
    Place written = RecordScanner::kFirstPlace;
    Place read = written;
    bool is_first = true;
    bool has_passed_peak = false;
    for (std::optional<TimedRecord> moment = NextOfKind(kind, read), next; moment; moment = next) {
      ForEachRow(kind, moment->rows, [&](uint64_t key, Span row) { latest_.Note(key, row.start); });
      next = NextOfKind(kind, read);
      const bool is_at_peak =
          moment->micros >= job_.peak_micros && !std::exchange(has_passed_peak, true);
      const bool ends_period = !next || next->micros / period != moment->micros / period;
      const bool stays =
          is_at_peak || (!moment->is_peak && (std::exchange(is_first, false) || ends_period));
      if ((stays && !WriteMerged(kind, written, *moment)) || !job_.keep_going()) return false;
    }
    return Write(0);
  }

  Compaction& job_;
  RecordScanner scanner_;
  LatestRows latest_;
  ChunkBuffer out_;
  uint64_t size_ = sizeof(format::FileHeader);
  bool may_give_up_ = false;
  bool is_too_large_ = false;
};

}  // namespace

uint64_t Compact(Compaction& job) { return Compactor(job).Run(); }

}  // namespace seep
