#include "interpose/writer/timeline_encoder.h"

#include <utility>

#include "interpose/base/arena.h"
#include "interpose/base/hash.h"
#include "interpose/base/system.h"
#include "unwinder/modules.h"

namespace seep {
namespace {

using format::Record;

constexpr uint32_t kNodesPerChunk = 1 << 16;

void EncodeTotals(uint32_t series, const Totals& totals, ChunkBuffer& out) {
  out.Varint(series);
  for (const Weight& sum : {totals.live, totals.allocated}) {
    out.Varint(sum.amount);
    out.Varint(sum.count);
    out.Varint(static_cast<uint64_t>(__builtin_sqrt(sum.variance)));
  }
}

void EncodeChanges(SeriesTotals& totals, bool at_peak, ChunkBuffer& out) {
  out.Nested(format::TickField::kChanges, [&] {
    totals.ForEachChanged([&](uint32_t series, const Totals& now, const Totals& peak) {
      EncodeTotals(series, at_peak ? peak : now, out);
    });
  });
}

// Returns how long the process had run when the recording began.
uint64_t EarlierNanos(const ProcessInfo& process) {
  const uint64_t age = ProcessAgeNanos();
  return age - std::min(age, process.Age());
}

void EncodeProcess(const Collector& collector, ChunkBuffer& out) {
  using enum format::ProcessField;
  const ProcessInfo& process = collector.process;
  out.Number(kParentPid, process.parent_pid);
  out.Number(kStartUnixMicros, process.start_unix_nanos / kMicrosecond);
  if (!collector.output.IsAttached()) {
    out.Bytes(kProgram, process.program.view());
    out.Bytes(kCommandLine, process.command_line.view());
  }
  out.Number(kOrigin, static_cast<uint64_t>(process.origin));
  out.Bytes(kAllocator, process.allocator.path);
  out.Number(kInheritedSeries, process.inherited_series);
  out.Number(kBeganLate, process.began_late ? 1 : 0);
  if (process.began_late) out.Number(kEarlierMicros, EarlierNanos(process) / kMicrosecond);
  out.Number(kEvents, collector.events.wanted().bits);
  if (collector.output.IsAttached()) out.Bytes(kCopyPath, collector.output.output.view());
  for (const char* name : process.entry_points) out.Bytes(kEntryPoint, name);
}

void EncodeModule(const Module& module, ChunkBuffer& out) {
  using enum format::ModuleField;
  out.Bytes(kPath, module.path);
  out.Bytes(kBuildId, module.build_id);
  out.Number(kFileSize, module.file_size);
  out.Number(kFileModifiedSeconds, module.file_modified_seconds);
  out.Number(kIsProgram, module.loader_name.empty() ? 1 : 0);
}

}  // namespace

void TimelineEncoder::EncodeGauges(uint64_t nanos, const Tables& tables, const Gauges& gauges,
                                   ChunkBuffer& out) const {
  using enum format::TickField;
  out.Number(kMicros, MicrosAt(nanos));
  out.Number(kResidentBytes, gauges.resident_bytes);
  out.Number(kResidentFileBytes, gauges.resident_file_bytes);
  out.Number(kOwnBytes, arena::MappedBytes());
  out.Number(kInterval, gauges.interval);
  out.Number(kLostSamples, gauges.lost_samples + tables.ranges.lost());
  out.Number(kForks, collector_.process.forks);
  out.Number(kCollections, gauges.collections);
  out.Number(kFullCollections, gauges.full_collections);
  out.Number(kProcessCpuNanos, gauges.cpu_nanos);
  if (collector_.events.seen() != format::kDefaultEvents) {
    out.Number(kEventsSeen, collector_.events.seen().bits);
  }
}

void TimelineEncoder::EncodeTick(uint64_t nanos, Tables& tables, const Gauges& gauges,
                                 ChunkBuffer& out) {
  SeriesTotals& totals = tables.totals;
  using enum format::TickField;
  // With sampling, a heap that grows sets a peak within the noise before nearly every tick.
  const uint64_t margin = gauges.interval == 0 ? 0 : totals.live_bytes() / 64;
  if (totals.peak_time() > written_.tick_nanos &&
      totals.peak_bytes() > totals.live_bytes() + margin) {
    out.Nested(Record::kTick, [&] {
      out.Number(kMicros, MicrosAt(totals.peak_time()));
      out.Number(kIsPeak, 1);
      EncodeChanges(totals, true, out);
    });
  }
  written_.tick_nanos = nanos;
  out.Nested(Record::kTick, [&] {
    EncodeGauges(written_.tick_nanos, tables, gauges, out);
    EncodeChanges(totals, false, out);
  });
  totals.ForgetChanges();
}

void TimelineEncoder::EncodeAges(AgeTable& ages, ChunkBuffer& out) {
  using enum format::AgesField;
  const uint32_t steps = ages.Elapsed(written_.tick_nanos);
  const uint32_t cohort = format::CohortScale::BucketOf(steps);
  if (ages.has_overflowed() || std::exchange(written_.open_cohort, cohort) == cohort) return;
  out.Nested(Record::kAges, [&] {
    out.Number(kMicros, MicrosAt(written_.tick_nanos));
    out.Number(kSteps, steps);
    out.Nested(kChanges, [&]() {
      ages.TakeChanges(written_.tick_nanos, [&](auto... values) { (out.Varint(values), ...); });
    });
  });
}

void TimelineEncoder::EncodeLive(const Tables& tables, const Gauges& gauges,
                                 ChunkBuffer& out) const {
  out.Nested(Record::kTick, [&] {
    EncodeGauges(clock::Now(), tables, gauges, out);
    out.Nested(format::TickField::kChanges, [&] {
      tables.totals.ForEachLive(
          [&](uint32_t series, const Totals& now) { EncodeTotals(series, now, out); });
    });
  });
}

void TimelineEncoder::EncodeSavedSymbol(format::Frame frame, ChunkBuffer& out) {
  const uint64_t hash = Mix(0, frame.word());
  if (frame.kind() != format::Frame::Kind::kNative || named_frames_.Find(hash) != 0) return;
  const std::string_view name = symbols_.Find(modules::Get(frame.id()), frame.position());
  if (name.empty()) return;
  if (named_frames_.Reserve()) named_frames_.Insert(hash, 1);
  out.Nested(Record::kSymbol, [&] {
    out.Number(format::SymbolField::kFrame, frame.word());
    out.Bytes(format::SymbolField::kLinkerName, name);
  });
}

void TimelineEncoder::EncodeNodes(uint32_t count, ChunkBuffer& out) {
  if (written_.nodes == count) return;
  for (uint32_t node = written_.nodes; node < count; ++node) {
    EncodeSavedSymbol(format::Frame(stacks().nodes()[node].frame), out);
  }
  out.Nested(Record::kNodes, [&] {
    for (; written_.nodes < count; ++written_.nodes) {
      const StackTable::Node node = stacks().nodes()[written_.nodes];
      out.Varint(written_.nodes + 1 - node.parent);
      out.Varint(node.frame);
    }
  });
}

void TimelineEncoder::EncodeNames(ChunkBuffer& out) {
  if (!written_.process) out.Nested(Record::kProcess, [&] { EncodeProcess(collector_, out); });
  written_.process = true;
  while (written_.modules < modules::Count()) {
    out.Nested(Record::kModule, [&] { EncodeModule(modules::Get(++written_.modules), out); });
  }
  while (written_.texts < collector_.texts.size())
    out.Bytes(Record::kText, collector_.texts.Get(++written_.texts));
}

bool TimelineEncoder::EncodeBacklog(ChunkBuffer& out) {
  if (stacks().nodes().size() - written_.nodes <= kNodesPerChunk) return false;
  out.BeginChunk();
  EncodeNames(out);
  EncodeNodes(written_.nodes + kNodesPerChunk, out);
  out.EndChunk();
  return true;
}

void TimelineEncoder::EncodeDefinitions(ChunkBuffer& out) {
  // The counts are read in this order so that nothing refers to a definition that is not yet
  // written.
  const uint32_t mark_count = collector_.marks.size();
  const auto& all_series = stacks().series();
  const uint32_t series_count = all_series.size();
  const uint32_t node_count = stacks().nodes().size();

  EncodeNames(out);
  EncodeNodes(node_count, out);
  for (; written_.marks < mark_count; ++written_.marks) {
    out.Nested(Record::kMarks, [&] {
      out.Varint(MicrosAt(collector_.marks[written_.marks].nanos));
      out.Varint(collector_.marks[written_.marks].text);
    });
  }
  if (written_.series == series_count) return;
  out.Nested(Record::kSeries, [&] {
    for (; written_.series < series_count; ++written_.series) {
      out.Varint(all_series[written_.series].leaf);
      out.Varint(all_series[written_.series].thread);
      out.Varint(static_cast<uint64_t>(all_series[written_.series].resource));
    }
  });
}

void TimelineEncoder::Reset() {
  named_frames_.Clear();
  written_ = {};
}

}  // namespace seep
