#include "report/save/snapshot_encoder.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <protozero/pbf_builder.hpp>

#include "interpose/format/frame.h"
#include "report/read/protobuf_fields.h"
#include "report/read/recording/chunk_file.h"
#include "report/save/tool_chunks.h"

namespace seep {
namespace {

using format::Record;
using format::TextKind;
using protozero::pbf_builder;
using Numbers = std::vector<uint64_t>;

uint64_t Whole(double value) { return std::llround(std::max(value, 0.0)); }

template <typename Field>
void AddPacked(pbf_builder<Field>& message, Field field, const Numbers& numbers) {
  message.add_packed_uint64(field, numbers.begin(), numbers.end());
}

class Encoder {
 public:
  explicit Encoder(const Profile& snapshot) : snapshot_(snapshot) {}

  std::string Run() {
    if (snapshot_.snapshot_reason) chunk_.add_string(Record::kSnapshot, *snapshot_.snapshot_reason);
    AddProcess();
    for (const ModuleFile& module : snapshot_.modules) AddModule(module);
    for (const Warning& warning : snapshot_.warnings)
      Text(TextKind::kWarning, warning.key + ":" + warning.text);
    for (const std::string& reason : snapshot_.blind_spots) Text(TextKind::kBlindSpot, reason);
    Text(TextKind::kRuntime, snapshot_.process.runtime);
    for (const std::string& entry : snapshot_.pool_entries) Text(TextKind::kEntryPoint, entry);
    AddStacks();
    for (size_t tick = 0; tick < snapshot_.ticks.size(); ++tick) AddTick(tick);
    for (size_t census = 0; census < snapshot_.censuses.size(); ++census) AddCensus(census);
    for (const Scan& scan : snapshot_.scans) AddScan(scan);
    if (!snapshot_.snapshot_reason) {
      const bool is_stopped = snapshot_.process.ending == Process::Ending::kStopped;
      pbf_builder<format::EndField>(chunk_, Record::kEnd)
          .add_uint64(format::EndField::kReason,
                      static_cast<uint64_t>(is_stopped ? format::EndReason::kStopped
                                                       : format::EndReason::kExit));
    }
    // A snapshot has no run id, so that no report takes it for another process's recording.
    return EncodeHeader({.pid = static_cast<uint32_t>(snapshot_.process.pid),
                         .run_id = snapshot_.snapshot_reason ? 0 : snapshot_.process.run_id,
                         .state = format::kEstablished}) +
           EncodeChunk(payload_) + EncodeTrailer(snapshot_);
  }

 private:
  // Returns the id of the text, which it defines if it is new. An empty text has the id 0.
  uint32_t Text(TextKind kind, const std::string& content) {
    if (content.empty()) return 0;
    const auto [entry, added] =
        texts_.try_emplace(static_cast<char>(kind) + content, texts_.size() + 1);
    if (added) chunk_.add_bytes(Record::kText, entry->first);
    return entry->second;
  }

  void AddProcess() {
    using enum format::ProcessField;
    pbf_builder<format::ProcessField> process(chunk_, Record::kProcess);
    DescribeProgram(snapshot_.process, process);
    process.add_uint64(kParentPid, snapshot_.process.parent_pid);
    process.add_string(kAllocator, snapshot_.process.allocator);
    process.add_uint64(kBeganLate, snapshot_.process.began_late ? 1 : 0);
    process.add_uint64(kEvents, snapshot_.events.bits);
    for (const Location& location : snapshot_.locations) {
      if (location.kind == FrameKind::kEntryPoint)
        process.add_string(kEntryPoint, location.positions[0].function);
    }
  }

  void AddModule(const ModuleFile& source) {
    using enum format::ModuleField;
    pbf_builder<format::ModuleField> module(chunk_, Record::kModule);
    module.add_string(kPath, source.path);
    module.add_bytes(kBuildId, source.build_id);
    module.add_uint64(kFileSize, source.size);
    module.add_uint64(kFileModifiedSeconds, source.modified_seconds);
    module.add_uint64(kIsProgram, source.is_program ? 1 : 0);
  }

  format::Frame FrameOf(const Location& location, uint32_t& entry_points) {
    using enum format::Frame::Kind;
    if (location.kind == FrameKind::kEntryPoint) return {kEntryPoint, entry_points++};
    if (location.kind == FrameKind::kGap) return {kMarker, static_cast<uint32_t>(location.address)};
    if (location.kind == FrameKind::kNative)
      return {kNative, static_cast<uint32_t>(location.module + 1), location.address};
    if (location.kind == FrameKind::kClass) {
      return format::Frame::Class(
          Text(TextKind::kClass, "L" + location.positions[0].function + ";"));
    }
    if (location.kind == FrameKind::kKernel) {
      const std::string& name = location.positions[0].function;
      return format::Frame::Kernel(
          Text(TextKind::kFunction, name.substr(0, name.rfind(kKernelSuffix))));
    }
    const SourcePosition& position = location.positions[0];
    std::string method = position.function + '\0' + position.file;
    if (const size_t dot = position.function.rfind('.'); dot != std::string::npos)
      method[dot] = '\0';
    return {kJava, Text(TextKind::kJavaMethod, method), static_cast<uint64_t>(position.line)};
  }

  void AddStacks() {
    for (uint32_t entry_points = 0; const Location& location : snapshot_.locations)
      words_.push_back(FrameOf(location, entry_points).word());
    Numbers nodes;
    for (uint64_t index = 0; const StackNode& node : snapshot_.nodes) {
      nodes.insert(nodes.end(), {node.parent == StackNode::kNone ? index + 1 : index - node.parent,
                                 words_[node.location]});
      ++index;
    }
    Numbers all;
    for (const Series& series : snapshot_.series) {
      all.insert(all.end(), {series.leaf + 1, Text(TextKind::kThreadName, series.thread),
                             static_cast<uint64_t>(series.resource)});
    }
    AddPacked(chunk_, Record::kNodes, nodes);
    AddPacked(chunk_, Record::kSeries, all);
  }

  void AddTick(size_t index) {
    using enum format::TickField;
    Numbers changes;
    for (uint64_t series = 0; series < snapshot_.series.size(); ++series) {
      const Series::Point point = snapshot_.series[series].At(index);
      changes.push_back(series);
      for (const Amount& amount : {point.live, point.allocated}) {
        changes.insert(changes.end(),
                       {Whole(amount.value), Whole(amount.count * format::kBlockScale),
                        Whole(std::sqrt(amount.variance))});
      }
    }
    const Tick& source = snapshot_.ticks[index];
    pbf_builder<format::TickField> tick(chunk_, Record::kTick);
    tick.add_uint64(kMicros, Whole(source.seconds * 1e6));
    tick.add_uint64(kResidentBytes, source.resident_bytes);
    tick.add_uint64(kResidentFileBytes, source.resident_file_bytes);
    tick.add_uint64(kOwnBytes, source.own_bytes);
    tick.add_uint64(kInterval, source.interval);
    tick.add_uint64(kLostSamples, source.lost_samples);
    tick.add_uint64(kEventsSeen, snapshot_.events.bits);
    AddPacked(tick, kChanges, changes);
  }

  void AddScan(const Scan& source) {
    using enum format::ScanField;
    Numbers rows;
    for (const auto& [series, referrer, location, bytes] : source.holdings) {
      rows.insert(rows.end(), {series, static_cast<uint64_t>(referrer),
                               referrer == Referrer::kGlobal ? words_[location] : 0, Whole(bytes)});
    }
    pbf_builder<format::ScanField> scan(chunk_, Record::kScan);
    scan.add_uint64(kMicros, Whole(source.seconds * 1e6));
    scan.add_uint64(kDurationMicros, Whole(source.duration * 1e6));
    scan.add_uint64(kScanned, Whole(source.bytes));
    scan.add_uint64(kSwapped, Whole(source.swapped_bytes));
    AddPacked(scan, kHoldings, rows);
  }

  Numbers UsageRows(size_t census) {
    Numbers rows;
    for (uint64_t series = 0; series < snapshot_.series.size(); ++series) {
      for (const Series::Backing& backing : snapshot_.series[series].backings) {
        const Usage usage = backing.At(census);
        rows.insert(rows.end(),
                    {series, Text(TextKind::kFileName,
                                  backing.file + (backing.is_deleted ? " (deleted)" : ""))});
        for (const double value : {usage.accessible, usage.reserved, usage.resident,
                                   usage.droppable, usage.swapped, usage.areas, usage.unjoined})
          rows.push_back(Whole(value));
      }
    }
    return rows;
  }

  void AddCensus(size_t index) {
    using enum format::CensusField;
    const Census& source = snapshot_.censuses[index];
    const Numbers rows = UsageRows(index);
    Numbers parts;
    for (uint64_t part = 0; part < Census::kHolderCount; ++part)
      parts.insert(parts.end(), {part, Whole(source.held[part]), Whole(source.unhooked[part])});
    pbf_builder<format::CensusField> census(chunk_, Record::kCensus);
    AddPacked(census, kParts, parts);
    AddPacked(census, kUsage, rows);
    Numbers chunks;
    for (uint64_t series = 0; series < snapshot_.series.size(); ++series) {
      if (snapshot_.series[series].holds_pooled_blocks) chunks.push_back(series);
    }
    AddPacked(census, kChunkSeries, chunks);
    for (const auto& [field, value] : std::initializer_list<std::pair<format::CensusField, double>>{
             {kMicros, source.seconds * 1e6},
             {kResident, source.resident},
             {kSwapped, source.swapped},
             {kHugetlb, source.hugetlb},
             {kTransparentHuge, source.transparent_huge.value_or(-1) + 1},
             {kAreas, source.areas},
             {kMaxAreas, source.max_areas},
             {kMemoryLimit, source.memory_limit},
             {kLimitThrottles, source.limit_throttles ? 1 : 0},
             {kChargedToLimit, source.charged_to_limit},
             {kMachineMemory, source.machine_memory},
             {kHeapSampled, source.heap_sampled},
             {kHeapCounted, source.heap_counted.value_or(0)},
             {kCountIsCarried, source.count_is_carried ? 1 : 0},
             {kMayMissBlocks, source.may_miss_blocks ? 1 : 0},
             {kHeapSpare, source.heap_spare},
             {kFirstPool, source.first_pool},
             {kFirstCounted, source.first_counted},
             {kHeapAbsent, source.heap_absent}}) {
      if (value > 0) census.add_uint64(field, Whole(value));
    }
  }

  const Profile& snapshot_;
  std::string payload_;
  pbf_builder<Record> chunk_{payload_};
  std::map<std::string, uint32_t> texts_;
  Numbers words_;  // one for each location
};

}  // namespace

std::string EncodeSnapshot(const Profile& snapshot) { return Encoder(snapshot).Run(); }

}  // namespace seep
