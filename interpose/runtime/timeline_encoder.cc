#include "interpose/runtime/timeline_encoder.h"

#include <utility>

#include "interpose/base/arena.h"
#include "interpose/base/hash.h"
#include "interpose/base/system.h"
#include "interpose/core/recorder.h"
#include "interpose/core/texts.h"
#include "interpose/hooks/forwarding.h"
#include "interpose/hooks/system_hooks.h"
#include "interpose/runtime/identity.h"
#include "interpose/runtime/marks.h"
#include "interpose/runtime/saved_symbols.h"
#include "unwinder/capture/modules.h"

namespace seep {
namespace {

using format::Record;

constexpr uint32_t kNodesPerChunk = 1 << 16;

void EncodeTotals(uint32_t series, const Totals& totals, ChunkBuffer& out) {
  out.Varint(series);
  for (const Weight& sum : {totals.live, totals.allocated}) {
    out.Varint(sum.bytes);
    out.Varint(sum.blocks);
    out.Varint(static_cast<uint64_t>(__builtin_sqrt(sum.variance)));
  }
}

void EncodeChanges(Tally& tally, bool at_peak, ChunkBuffer& out) {
  out.Nested(format::TickField::kChanges, [&] {
    tally.ForEachChanged([&](uint32_t series, const Totals& now, const Totals& peak) {
      EncodeTotals(series, at_peak ? peak : now, out);
    });
  });
}

void EncodeGauges(uint64_t nanos, const Gauges& gauges, ChunkBuffer& out) {
  using enum format::TickField;
  out.Number(kMicros, identity.MicrosAt(nanos));
  out.Number(kResidentBytes, gauges.resident_bytes);
  out.Number(kResidentFileBytes, gauges.resident_file_bytes);
  out.Number(kOwnBytes, arena::MappedBytes());
  out.Number(kInterval, recorder::Interval());
  out.Number(kLostSamples, recorder::LostSamples() + books::ranges.lost());
  out.Number(kForks, gauges.forks);
  out.Number(kCollections, gauges.collections);
  out.Number(kFullCollections, gauges.full_collections);
  out.Number(kProcessCpuNanos, gauges.cpu_nanos);
  if (recorder::EventsSeen() != format::kDefaultEvents) {
    out.Number(kEventsSeen, recorder::EventsSeen().bits);
  }
}

// How long the process had run when the recording began.
uint64_t EarlierNanos() {
  const uint64_t age = ProcessAgeNanos();
  return age - std::min(age, identity.Age());
}

void EncodeProcess(ChunkBuffer& out) {
  using enum format::ProcessField;
  out.Number(kParentPid, identity.parent_pid);
  out.Number(kStartUnixMicros, identity.start_unix_nanos / kMicrosecond);
  if (!identity.is_attached) {
    out.Bytes(kProgram, identity.program.view());
    out.Bytes(kCommandLine, identity.command_line.view());
  }
  out.Number(kOrigin, static_cast<uint64_t>(identity.origin));
  out.Bytes(kAllocator, bindings.allocator);
  out.Number(kBeganLate, identity.began_late ? 1 : 0);
  if (identity.began_late) out.Number(kEarlierMicros, EarlierNanos() / kMicrosecond);
  out.Number(kEvents, recorder::WantedEvents().bits);
  if (identity.is_attached) out.Bytes(kCopyPath, identity.output.view());
  for (size_t hook = 0; hook < kHookCount; ++hook) {
    out.Bytes(kEntryPoint, Describe(static_cast<Hook>(hook)).label);
  }
  for (const char* label : kSystemEntryPoints) out.Bytes(kEntryPoint, label);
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

void TimelineEncoder::EncodeTick(Tally& tally, const Gauges& gauges, ChunkBuffer& out) {
  using enum format::TickField;
  // With sampling, a heap that grows sets a peak within the noise before nearly every tick.
  const uint64_t margin = recorder::Interval() == 0 ? 0 : tally.live_bytes() / 64;
  if (tally.peak_time() > last_tick_nanos_ && tally.peak_bytes() > tally.live_bytes() + margin) {
    out.Nested(Record::kTick, [&] {
      out.Number(kMicros, identity.MicrosAt(tally.peak_time()));
      out.Number(kIsPeak, 1);
      EncodeChanges(tally, true, out);
    });
  }
  last_tick_nanos_ = MonotonicNanos();
  out.Nested(Record::kTick, [&] {
    EncodeGauges(last_tick_nanos_, gauges, out);
    EncodeChanges(tally, false, out);
  });
  tally.ForgetChanges();
}

void TimelineEncoder::EncodeAges(AgeTable& ages, ChunkBuffer& out) {
  using enum format::AgesField;
  const uint32_t steps = ages.Elapsed(last_tick_nanos_);
  const uint32_t cohort = format::CohortScale::BucketOf(steps);
  if (ages.has_overflowed() || std::exchange(open_cohort_, cohort) == cohort) return;
  out.Nested(Record::kAges, [&] {
    out.Number(kMicros, identity.MicrosAt(last_tick_nanos_));
    out.Number(kSteps, steps);
    out.Nested(kChanges, [&]() {
      ages.Harvest(last_tick_nanos_, [&](auto... values) { (out.Varint(values), ...); });
    });
  });
}

void TimelineEncoder::EncodeLive(const Tally& tally, const Gauges& gauges, ChunkBuffer& out) {
  out.Nested(Record::kTick, [&] {
    EncodeGauges(MonotonicNanos(), gauges, out);
    out.Nested(format::TickField::kChanges, [&] {
      tally.ForEachLive(
          [&](uint32_t series, const Totals& now) { EncodeTotals(series, now, out); });
    });
  });
}

void TimelineEncoder::EncodeSavedSymbol(format::Frame frame, ChunkBuffer& out) {
  const uint64_t hash = Mix(0, frame.word());
  if (frame.kind() != format::Frame::Kind::kNative || named_frames_.Find(hash) != 0) return;
  const std::string_view name = saved_symbols::Find(modules::Get(frame.id()), frame.position());
  if (name.empty()) return;
  if (named_frames_.Reserve()) named_frames_.Insert(hash, 1);
  out.Nested(Record::kSymbol, [&] {
    out.Number(format::SymbolField::kFrame, frame.word());
    out.Bytes(format::SymbolField::kLinkerName, name);
  });
}

void TimelineEncoder::EncodeNodes(uint32_t count, ChunkBuffer& out) {
  if (nodes_ == count) return;
  for (uint32_t node = nodes_; node < count; ++node) {
    EncodeSavedSymbol(format::Frame(books::stacks.nodes()[node].frame), out);
  }
  out.Nested(Record::kNodes, [&] {
    for (; nodes_ < count; ++nodes_) {
      const StackTable::Node node = books::stacks.nodes()[nodes_];
      out.Varint(nodes_ + 1 - node.parent);
      out.Varint(node.frame);
    }
  });
}

void TimelineEncoder::EncodeNames(ChunkBuffer& out) {
  if (!process_written_) out.Nested(Record::kProcess, [&] { EncodeProcess(out); });
  process_written_ = true;
  while (modules_ < modules::Count()) {
    out.Nested(Record::kModule, [&] { EncodeModule(modules::Get(++modules_), out); });
  }
  while (texts_ < texts::Count()) out.Bytes(Record::kText, texts::Get(++texts_));
}

bool TimelineEncoder::EncodeBacklog(ChunkBuffer& out) {
  if (books::stacks.nodes().size() - nodes_ <= kNodesPerChunk) return false;
  out.BeginChunk();
  EncodeNames(out);
  EncodeNodes(nodes_ + kNodesPerChunk, out);
  out.EndChunk();
  return true;
}

void TimelineEncoder::EncodeDefinitions(ChunkBuffer& out) {
  // Counted in this order, nothing refers to a definition that comes later.
  const uint32_t mark_count = marks::Count();
  const auto& all_series = books::stacks.series();
  const uint32_t series_count = all_series.size();
  const uint32_t node_count = books::stacks.nodes().size();

  EncodeNames(out);
  EncodeNodes(node_count, out);
  for (; marks_ < mark_count; ++marks_) {
    out.Nested(Record::kMarks, [&] {
      out.Varint(identity.MicrosAt(marks::Get(marks_).nanos));
      out.Varint(marks::Get(marks_).text);
    });
  }
  if (series_ == series_count) return;
  out.Nested(Record::kSeries, [&] {
    for (; series_ < series_count; ++series_) {
      out.Varint(all_series[series_].leaf);
      out.Varint(all_series[series_].thread);
      out.Varint(static_cast<uint64_t>(all_series[series_].resource));
    }
  });
}

}  // namespace seep
