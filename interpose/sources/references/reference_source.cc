#include "interpose/sources/references/reference_source.h"

#include <memory>
#include <new>

#include "interpose/base/arena.h"
#include "interpose/base/clock.h"
#include "interpose/sources/references/scan.h"
#include "interpose/sources/references/scan_encoder.h"

namespace seep {
namespace {

// An inspection finds these samples among the blocks. A few tell what holds a suspect, but the
// lines of older blocks take more.
constexpr size_t kSamplesForHolders = 1024;
constexpr size_t kSamplesForLines = 4096;

// The table is in the order of a hash, so its first entries are as good as any.
void EncodeLiveSamples(SharedTables& shared, size_t wanted, ChunkBuffer& records) {
  constexpr size_t kSlotsAtOnce = 1024;
  records.Nested(format::Record::kLiveSamples, [&] {
    size_t count = 0;
    const auto add = [&](uintptr_t address, const Block& block) {
      for (const uint64_t value : {address, uint64_t{block.size}, uint64_t{block.series}})
        records.Varint(value);
      ++count;
    };
    for (size_t slot = 0; count < wanted; slot += kSlotsAtOnce) {
      const auto tables = shared.LockToRead();
      if (!tables || !tables->blocks.VisitSlots(slot, kSlotsAtOnce, add)) break;
    }
  });
}

}  // namespace

ScanSchedule::Reading ReferenceSource::Read(const Occasion& occasion) {
  ScanSchedule::Reading now{.nanos = collector_.process.Age(),
                            .resident = census_.files().ReadResident().bytes,
                            .is_mostly_idle = occasion.is_host_mostly_idle};
  if (const auto tables = collector_.tables.LockToRead()) {
    now.aging_bytes = tables->ages.AgingBytes(clock::Now(), true);
  }
  return now;
}

void ReferenceSource::RunScan(const Occasion& occasion, ChunkBuffer& records) {
  const bool is_automatic = !occasion.wants_scan;
  const uint64_t start = collector_.process.Age();
  void* memory = arena::Map(sizeof(Scan), arena::Priority::kEssential);
  Scan::Result result = Scan::Result::kNoRoom;
  if (memory != nullptr) {
    Scan* scan = new (memory)
        Scan(collector_.tables,
             census_.allocator().is_libc() && !census_.allocator().counts_other_heap(),
             occasion.exit_stack, is_automatic ? occasion.keep_going_unasked : occasion.keep_going);
    result = scan->Run(census_.files(), *census_.census(), occasion.is_host_still);
    if (result == Scan::Result::kDone) {
      EncodeScan(*scan, start / kMicrosecond, (collector_.process.Age() - start) / kMicrosecond,
                 is_automatic, records);
      if (occasion.kind != Occasion::kEnd)
        EncodeLiveSamples(collector_.tables, kSamplesForHolders, records);
    }
    std::destroy_at(scan);
    arena::Unmap(memory, sizeof(Scan));
  }

  if (is_automatic || result == Scan::Result::kDone || result == Scan::Result::kAbandoned) return;
  collector_.Warn({"scan_failed:A scan for references failed, because ",
                   result == Scan::Result::kNoRoom
                       ? "seep had too little memory left. --max-memory gives it more."
                       : "the process could not read its memory through /proc/self."});
}

void ReferenceSource::Measure(const Occasion& occasion, ChunkBuffer& records) {
  if (occasion.kind == Occasion::kEnd && collector_.output.destination == Destination::kMemory)
    EncodeLiveSamples(collector_.tables, kSamplesForLines, records);
  if (!occasion.has_file || census_.census() == nullptr) return;
  if (occasion.wants_scan) return RunScan(occasion, records);

  if (occasion.kind != Occasion::kPeriodic || collector_.output.forbids_automatic_scans ||
      !census_.is_last_census_whole() || !collector_.events.Wants(format::Event::kMemory)) {
    return;
  }
  const ScanSchedule::Reading now = Read(occasion);
  if (!schedule_.IsDue(now)) return;
  const clock::CostMeter cost;
  RunScan(occasion, records);
  schedule_.Taken(now, cost.Nanos(ScanSchedule::EstimateCost(now)));
}

}  // namespace seep
