#include "report/read/recording/recording_decoder.h"

#include <algorithm>

#include "interpose/format/command_line.h"
#include "interpose/format/frame.h"
#include "interpose/format/records.h"
#include "report/model/command_line.h"
#include "report/model/error.h"
#include "report/model/holder_stacks.h"
#include "report/read/limits.h"
#include "report/read/protobuf_fields.h"
#include "report/read/recording/ages_reader.h"
#include "report/read/recording/census_reader.h"
#include "report/read/recording/change_log.h"
#include "report/read/recording/frame_reader.h"
#include "report/read/recording/inspection_reader.h"

namespace seep {
namespace {

using format::Record;
using protozero::data_view;

}  // namespace

class RecordingDecoder::State {
 public:
  Profile& profile() { return profile_; }

  // Reads the definitions first, since the chunk's ticks and censuses may refer to any of them.
  void ReadChunk(data_view payload) {
    ForEachField<Record>(
        payload, [this](Record record, const Field& field) { Define(record, field.bytes); });
    ForEachField<Record>(payload, [this](Record record, const Field& field) {
      if (record == Record::kTick) ReadTick(field.bytes);
      if (record == Record::kCensus) censuses_.Read(field.bytes);
      if (record == Record::kScan) ReadScan(field.bytes);
      if (record == Record::kFaults) ReadFaults(field.bytes);
      if (record == Record::kDeadlocks) ReadDeadlocks(field.bytes);
      if (record == Record::kAges) ReadAges(field.bytes, profile_, age_rows_);
    });
  }

  void Finish(Profile& profile) const {
    changes_.CopyInto(profile.series);
    for (size_t index = 0; index < std::min(inherited_series_, profile.series.size()); ++index) {
      Series& series = profile.series[index];
      series.is_inherited = series.At(SIZE_MAX).allocated.value == series.At(0).allocated.value;
    }
    if (profile.IsInspection() && !profile.ticks.empty()) AddHolderStacks(profile);
    // A call of ProfilerStart adds CPU time to any recording.
    profile.events = (wanted_ | EventSet::Of(Event::kCpu)) & seen_;
    if (!profile.ticks.empty()) WarnOfMissingEvents(profile);
    for (const std::vector<uint32_t>& cycle : profile.deadlocks) {
      profile.warnings.push_back(
          {"deadlock",
           fmt::format(
               "The thread {} is in a deadlock at the end. The report with -e lock has the stacks.",
               profile.series[cycle[0]].thread)});
    }
  }

 private:
  // Warns of events that were asked for and never recorded. If the guest knew the reason, it has
  // added a warning of its own.
  void WarnOfMissingEvents(Profile& profile) const {
    const EventSet missing = wanted_ - seen_;
    if (missing == EventSet{}) return;
    const EventSet of_jvm = EventsWhere(&EventInfo::needs_jvm);
    const bool lacks_jvm = profile.process.runtime.empty() && (missing & of_jvm) != EventSet{};
    profile.warnings.push_back(
        {"event_missing",
         fmt::format("{} could not be recorded{}. seep list shows the events, and what they need.",
                     EventsText(missing), lacks_jvm ? ": seep found no JVM" : "")});
  }

  void ReadFaults(data_view bytes) {
    profile_.faults.clear();
    ForEachRow<2>(bytes, [this](const auto& row) {
      Element(profile_.series, row[1], "series");
      profile_.faults.push_back({row[0], static_cast<uint32_t>(row[1])});
      kRecordLimit.Check(profile_.faults.size());
    });
  }

  void ReadDeadlocks(data_view bytes) {
    constexpr Limit kThreadLimit{1 << 12, "deadlocked threads"};
    profile_.deadlocks.clear();
    size_t count = 0;
    std::optional<uint64_t> cycle;
    ForEachRow<2>(bytes, [&](const auto& row) {
      Element(profile_.series, row[1], "series");
      if (std::exchange(cycle, row[0]) != row[0]) profile_.deadlocks.emplace_back();
      profile_.deadlocks.back().push_back(row[1]);
      kThreadLimit.Check(++count);
    });
  }

  void Define(Record record, data_view bytes) {
    switch (record) {
      case Record::kProcess:
        return ReadProcess(bytes);
      case Record::kModule:
        return ReadModule(bytes);
      case Record::kText:
        return ReadText(bytes.to_string());
      case Record::kNodes:
        return ForEachRow<2>(bytes, [this](const auto& row) { ReadNode(row[0], row[1]); });
      case Record::kSeries:
        return ForEachRow<3>(bytes,
                             [this](const auto& row) { ReadSeries(row[0], row[1], row[2]); });
      case Record::kMarks:
        return ForEachRow<2>(bytes, [this](const auto& row) {
          profile_.marks.push_back(
              {Field{row[0]}.seconds(), frames_.Copied(Element(texts_, row[1] - 1, "mark"))});
          kRecordLimit.Check(profile_.marks.size());
        });
      case Record::kSnapshot:
        profile_.snapshot_reason = bytes.to_string();
        return;
      case Record::kEnd:
        return ReadEnd(bytes);
      case Record::kOutcome:
        return ReadTermination(bytes);
      case Record::kName:
        return frames_.ReadName(bytes);
      case Record::kLiveSamples:
        profile_.live_samples.clear();
        return ForEachRow<3>(bytes, [this](const auto& row) {
          profile_.live_samples.push_back({row[0], row[1], static_cast<uint32_t>(row[2])});
          kRecordLimit.Check(profile_.live_samples.size());
        });
      case Record::kHolderInspection:
        profile_.holder_inspection = ReadInspection(bytes);
        return;
      case Record::kInspection:
        profile_.inspection = ReadInspection(bytes);
        return;
      case Record::kSharing:
        return censuses_.ReadSharing(bytes);
      case Record::kChildren:
        return ReadChildren(bytes);
      case Record::kSymbol:
        return frames_.ReadSymbol(bytes);
      default:
        return;
    }
  }

  void ReadProcess(data_view bytes) {
    using enum format::ProcessField;
    Process& process = profile_.process;
    ForEachField<format::ProcessField>(bytes, [&](auto tag, const Field& field) {
      if (tag == kParentPid) process.parent_pid = static_cast<int>(field.number);
      if (tag == kStartUnixMicros) process.start_unix_seconds = field.seconds();
      if (tag == kProgram) process.program = format::SafeTitle(field.text());
      if (tag == kCommandLine) process.command_line = SafeCommandLine(SplitAtNul(field.text()));
      if (tag == kTitle) process.title = field.text();
      if (tag == kInheritedSeries) inherited_series_ = field.number;
      if (tag == kLeadsRun) process.leads_run = field.number != 0;
      if (tag == kAllocator) process.allocator = field.text();
      if (tag == kBeganLate) process.began_late = field.number != 0;
      if (tag == kEarlierMicros) process.earlier_seconds = field.seconds();
      if (tag == kCopyPath) process.copy_path = field.text();
      if (tag == kEvents) wanted_ = {static_cast<uint32_t>(field.number)};
      if (tag == kEntryPoint) frames_.AddEntryPoint(field.text());
      if (tag != kOrigin) return;
      const auto origin = static_cast<format::Origin>(field.number);
      if (origin == format::Origin::kForked) process.origin = Process::Origin::kForked;
      if (origin == format::Origin::kExecuted) process.origin = Process::Origin::kExecuted;
    });
  }

  void ReadChildren(data_view bytes) {
    using enum format::ChildField;
    UnrecordedChildren& children = profile_.children = {};
    ForEachField<format::ChildrenField>(bytes, [&](auto kind, const Field& entry) {
      if (kind == format::ChildrenField::kCount) children.count = entry.number;
      if (kind != format::ChildrenField::kGrown) return;
      UnrecordedChildren::Grown& child = children.grown.emplace_back();
      kRecordLimit.Check(children.grown.size());
      ForEachField<format::ChildField>(entry.bytes, [&](auto tag, const Field& field) {
        if (tag == kPid) child.pid = static_cast<int>(field.number);
        if (tag == kName) child.name = field.text();
        if (tag == kFirst) child.first_bytes = static_cast<double>(field.number);
        if (tag == kLast) child.last_bytes = static_cast<double>(field.number);
        if (tag == kMicros) child.seconds = field.seconds();
      });
    });
  }

  void ReadModule(data_view bytes) {
    using enum format::ModuleField;
    ModuleFile& module = profile_.modules.emplace_back();
    kModuleLimit.Check(profile_.modules.size());
    ForEachField<format::ModuleField>(bytes, [&](auto tag, const Field& field) {
      if (tag == kPath) module.path = std::filesystem::path(field.text()).lexically_normal();
      if (tag == kBuildId) module.build_id = field.text();
      if (tag == kFileSize) module.size = field.number;
      if (tag == kFileModifiedSeconds) module.modified_seconds = field.number;
      if (tag == kIsProgram) module.is_program = field.number != 0;
    });
  }

  void ReadText(const std::string& text) {
    if (text.empty()) throw Malformed{"text"};
    const std::string& content = texts_.emplace_back(text.substr(1));
    kNameLimit.Check(texts_.size());
    const auto kind = static_cast<format::TextKind>(text[0]);
    if (kind == format::TextKind::kUnkeyedWarning)
      profile_.warnings.push_back({"recorder", content});
    if (kind == format::TextKind::kWarning) {
      const size_t colon = content.find(':');
      if (colon == std::string::npos) throw Malformed{"warning"};
      profile_.warnings.push_back({content.substr(0, colon), content.substr(colon + 1)});
    }
    if (kind == format::TextKind::kOutOfMemory) profile_.process.out_of_memory = content;
    if (kind == format::TextKind::kBlindSpot) profile_.blind_spots.push_back(content);
    if (kind == format::TextKind::kRuntime) profile_.process.runtime = content;
    if (kind == format::TextKind::kEntryPoint) profile_.pool_entries.push_back(content);
  }

  void ReadNode(uint64_t distance_to_parent, uint64_t frame) {
    const size_t index = profile_.nodes.size();
    const bool is_root = distance_to_parent == index + 1;
    const uint64_t parent = index - distance_to_parent;
    const uint32_t depth = is_root ? 1 : Element(depths_, parent, "stack") + 1;
    if (depth > kMaxStackDepth) throw Malformed{"stack depth"};
    depths_.push_back(depth);
    kNodeLimit.Check(depths_.size());
    profile_.nodes.push_back(
        {is_root ? StackNode::kNone : static_cast<uint32_t>(parent), frames_.LocationOf(frame)});
    Location& location = profile_.locations[profile_.nodes.back().location];
    if (!is_root && location.kind == FrameKind::kNative &&
        profile_.locations[profile_.nodes[parent].location].kind == FrameKind::kClass) {
      location.is_variable = location.is_lock = true;
    }
  }

  void ReadSeries(uint64_t leaf, uint64_t thread, uint64_t resource) {
    Element(profile_.nodes, leaf - 1, "stack");
    if (resource >= format::kResourceCount) throw Malformed{"resource"};
    kStackLimit.Check(profile_.series.size() + 1);
    profile_.series.push_back(
        {static_cast<uint32_t>(leaf - 1),
         thread == 0 ? "" : frames_.Copied(Element(texts_, thread - 1, "thread name")),
         static_cast<Resource>(resource)});
  }

  void ReadTick(data_view bytes) {
    using enum format::TickField;
    Tick tick;
    ForEachField<format::TickField>(bytes, [&](auto tag, const Field& field) {
      if (tag == kMicros) tick.seconds = field.seconds();
      if (tag == kIsPeak) tick.is_peak = field.number != 0;
      if (tag == kResidentBytes) tick.resident_bytes = field.number;
      if (tag == kResidentFileBytes) tick.resident_file_bytes = field.number;
      if (tag == kOwnBytes) tick.own_bytes = field.number;
      if (tag == kInterval) tick.interval = field.number;
      if (tag == kLostSamples) tick.lost_samples = field.number;
      if (tag == kForks) tick.forks = field.number;
      if (tag == kCollections) tick.collections = field.number;
      if (tag == kFullCollections) tick.full_collections = field.number;
      if (tag == kProcessCpuNanos) tick.cpu_nanos = field.number;
      if (tag == kEventsSeen) seen_.bits |= static_cast<uint32_t>(field.number);
      if (tag == kChanges) changes_.Add(profile_.ticks.size(), field.bytes, profile_.series.size());
    });
    if (!profile_.ticks.empty() && tick.seconds < profile_.ticks.back().seconds) {
      throw Malformed{"time"};
    }
    profile_.ticks.push_back(tick);
    kRecordLimit.Check(profile_.ticks.size());
  }

  Scan::Holding MakeHolding(uint64_t series, uint64_t referrer, format::Frame global,
                            uint64_t bytes) {
    Element(profile_.series, series, "series");
    Scan::Holding holding{static_cast<uint32_t>(series), static_cast<Referrer>(referrer), 0,
                          static_cast<double>(bytes)};
    const bool is_global = holding.referrer == Referrer::kGlobal;
    if (referrer > static_cast<uint64_t>(Referrer::kLostBlock) ||
        is_global != (global.kind() == format::Frame::Kind::kNative)) {
      throw Malformed{"reference"};
    }
    if (is_global) {
      holding.location = frames_.LocationOf(global.word());
      profile_.locations[holding.location].is_variable = true;
    }
    kNodeLimit.Check(++holdings_);
    return holding;
  }

  void ReadScan(data_view bytes) {
    using enum format::ScanField;
    Scan scan;
    ForEachField<format::ScanField>(bytes, [&](auto tag, const Field& field) {
      if (tag == kMicros) scan.seconds = field.seconds();
      if (tag == kDurationMicros) scan.duration = field.seconds();
      if (tag == kScanned) scan.bytes = static_cast<double>(field.number);
      if (tag == kSwapped) scan.swapped_bytes = static_cast<double>(field.number);
      if (tag == kIsAutomatic) scan.is_automatic = field.number != 0;
      if (tag != kHoldings) return;
      ForEachRow<4>(field.bytes, [&](const auto& row) {
        scan.holdings.push_back(MakeHolding(row[0], row[1], format::Frame(row[2]), row[3]));
      });
    });
    std::ranges::stable_sort(scan.holdings, {}, &Scan::Holding::series);
    profile_.scans.push_back(std::move(scan));
    kRecordLimit.Check(profile_.scans.size());
  }

  void ReadEnd(data_view bytes) {
    profile_.process.ending = Process::Ending::kExited;
    ForEachField<format::EndField>(bytes, [this](auto tag, const Field& field) {
      if (tag == format::EndField::kReason && field.number != 0) {
        const bool is_stopped = field.number == static_cast<uint64_t>(format::EndReason::kStopped);
        profile_.process.ending =
            is_stopped ? Process::Ending::kStopped : Process::Ending::kRecorderGaveUp;
      }
    });
  }

  void ReadTermination(data_view bytes) {
    using enum format::OutcomeField;
    Termination& termination = profile_.process.termination.emplace();
    ForEachField<format::OutcomeField>(bytes, [&](auto tag, const Field& field) {
      if (tag == kExitStatus) termination.exit_status = static_cast<int>(field.number);
      if (tag == kSignal) termination.signal = static_cast<int>(field.number);
      if (tag == kMicros) termination.seconds = field.seconds();
      if (tag == kPeakResident) termination.peak_resident_bytes = field.number;
    });
  }

  Profile profile_;
  std::vector<std::string> texts_;
  FrameReader frames_{profile_, texts_};
  CensusReader censuses_{profile_, texts_};
  ChangeLog changes_;
  EventSet wanted_ = format::kDefaultEvents;
  EventSet seen_ = format::kDefaultEvents;
  size_t holdings_ = 0;
  size_t age_rows_ = 0;
  uint64_t inherited_series_ = 0;
  std::vector<uint32_t> depths_;
};

RecordingDecoder::RecordingDecoder(const std::string& name) : state_(std::make_unique<State>()) {
  definitions().path = name;
}

RecordingDecoder::~RecordingDecoder() = default;

Profile& RecordingDecoder::definitions() { return state_->profile(); }

void RecordingDecoder::Read(std::string_view payload) {
  const Profile& profile = definitions();
  try {
    state_->ReadChunk({payload.data(), payload.size()});
    if (!profile.ticks.empty() && profile.ticks.back().is_peak) throw Malformed{"tick"};
  } catch (const Limit& limit) {
    limit.Refuse(profile.path);
  } catch (const Malformed& malformed) {
    throw Error("{} is damaged: it has an invalid {}", profile.path, malformed.what);
  } catch (const protozero::exception& error) {
    throw Error("{} is damaged: {}", profile.path, error.what());
  }
}

void RecordingDecoder::Finish(Profile& profile) const {
  CheckExpandedSize(profile);
  state_->Finish(profile);
}

}  // namespace seep
