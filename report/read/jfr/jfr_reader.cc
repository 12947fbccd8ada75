#include "report/read/jfr/jfr_reader.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "report/model/prefixes.h"
#include "report/read/jfr/jfr_stacks.h"
#include "report/read/limits.h"
#include "report/read/protobuf_fields.h"
#include "report/read/text_cursor.h"

namespace seep {
namespace {

using jfr::Value;

constexpr Limit kJfrEventLimit{1 << 25, "events"};
constexpr Limit kJfrChunkLimit{1 << 30, "bytes in one chunk"};
constexpr size_t kMostJfrMoments = 200;
constexpr size_t kMostJfrPoints = 10'000'000;

// A thread also parks while it waits for work.
bool IsLockClass(std::string_view name) {
  constexpr std::array<std::string_view, 4> kLocks = {
      "java.util.concurrent.locks.ReentrantLock",
      "java.util.concurrent.locks.ReentrantReadWriteLock", "java.util.concurrent.locks.StampedLock",
      "java.util.concurrent.Semaphore"};
  return StartsWithAny(name, kLocks);
}

// Takes a setting such as "20 ms" or "10000000". Returns 0 if it is no time.
double NanosOfSetting(const std::string& text) {
  TextCursor cursor(text);
  uint64_t number = 0;
  if (!cursor.Decimal(number)) return 0;
  const std::string_view unit = cursor.rest();
  const double scale = unit.empty() || unit == "ns" ? 1
                       : unit == "us"               ? 1e3
                       : unit == "ms"               ? 1e6
                       : unit == "s"                ? 1e9
                                                    : 0;
  return scale * static_cast<double>(number);
}

class JfrReader {
 public:
  explicit JfrReader(InputFile& file) : file_(file) {}

  Profile Run() {
    size_t chunks = 0;
    while (std::optional<std::string> bytes = NextChunk(chunks == 0)) {
      ReadChunk(jfr::Chunk(std::move(*bytes)));
      ++chunks;
    }
    DropDuplicateEvents();
    if (entries_.empty()) {
      throw Error(
          "{} is a JFR file, but has no samples of CPU time, wall time, allocations or locks",
          file_.name());
    }
    std::ranges::stable_sort(entries_, {}, &Entry::seconds);
    DescribeProfile();
    return builder_.Finish(Replay());
  }

 private:
  static constexpr uint32_t kFree = UINT32_MAX;

  // The JDK can have both of these kinds of sample at once, and the better one then counts.
  enum Source : uint8_t { kOnly, kExecution, kCpuTime, kBuffer, kAllocationSample };

  struct Entry {
    double seconds;
    uint64_t address;  // of a block from malloc
    double value;
    float count;
    uint32_t series;
    Source source;
  };

  std::optional<std::string> NextChunk(bool is_first) {
    std::string bytes(jfr::kHeaderBytes, '\0');
    size_t size = file_.Read(bytes.data(), bytes.size());
    if (size == 0) return std::nullopt;
    const jfr::Header header(bytes);
    if (size == bytes.size()) {
      if (!bytes.starts_with(jfr::kMagic)) throw Malformed{"chunk"};
      if (header.major_version != 2 || !header.is_compressed) {
        throw Error(
            "{} is a JFR file of version {}. seep reads the compressed form of version 2, "
            "which OpenJDK 8u262, JDK 11 and later write",
            file_.name(), header.major_version);
      }
      kJfrChunkLimit.Check(header.size);
    }
    // The buffer grows only as far as the file really goes.
    while (size == bytes.size() && size < header.size) {
      bytes.resize(std::min<size_t>(header.size, 2 * size + (1 << 16)));
      size += file_.Read(&bytes[size], bytes.size() - size);
    }
    if (size == header.size && size > jfr::kHeaderBytes && header.metadata_offset != 0)
      return bytes;
    if (is_first)
      throw Error("{} is a JFR file that is cut off, or is still being written", file_.name());
    builder_.profile().warnings.push_back(
        {"truncated", "The last chunk of the JFR file is cut off or unfinished, and is left out."});
    return std::nullopt;
  }

  double Setting(const char* event, const char* name) const {
    const auto setting = settings_.find(fmt::format("{}#{}", event, name));
    return setting == settings_.end() ? 0 : NanosOfSetting(setting->second);
  }

  void ReadSettings(const jfr::Chunk& chunk) {
    chunk.ForEachEvent([&](const jfr::Type& type, Value event) {
      Process& process = builder_.profile().process;
      if (type.name == "jdk.JVMInformation") {
        process.pid = static_cast<int>(event["pid"].Number());
        process.program = "java";
        process.runtime = event["jvmName"].Text();
      }
      const jfr::Type* owner =
          type.name == "jdk.ActiveSetting" ? chunk.TypeWithId(event["id"].Number()) : nullptr;
      if (owner != nullptr)
        settings_[owner->name + "#" + event["name"].Text()] = event["value"].Text();
      kModuleLimit.Check(settings_.size());
    });
    const std::string& sampled = settings_["jdk.ActiveRecording#event"];
    sampled_event_ =
        sampled.empty() ? Event::kCpu : format::ParseEvent(sampled).value_or(Event::kSamples);
    if (StaysLive(sampled_event_) || sampled_event_ == Event::kLock) sampled_event_ = Event::kCpu;

    // async-profiler leaves an interval at 0 if it is the default.
    const bool is_of_profiler = settings_.contains("jdk.ActiveRecording#engine");
    const double interval = std::max(Setting("jdk.ExecutionSample", "interval"),
                                     Setting("jdk.ExecutionSample", "period"));
    const double wall = Setting("jdk.ExecutionSample", "wall");
    wall_period_ = wall > 0                                         ? wall
                   : sampled_event_ == Event::kWall && interval > 0 ? interval
                                                                    : 50e6;
    period_ = sampled_event_ == Event::kWall                    ? wall_period_
              : interval > 0                                    ? interval
              : is_of_profiler && sampled_event_ == Event::kCpu ? 10e6
                                                                : 0;
    if (period_ == 0) sampled_event_ = Event::kSamples;
    if (sampled_event_ == Event::kSamples) period_ = 1;
    malloc_interval_ = Setting("profiler.Malloc", "nativemem");
    alloc_interval_ = Setting("jdk.ObjectAllocationInNewTLAB", "alloc");
    sees_frees_ |= settings_["profiler.Free#enabled"] == "true";
  }

  void ReadChunk(const jfr::Chunk& chunk) {
    const jfr::Header& header = chunk.header();
    const double unix_seconds = static_cast<double>(header.start_unix_nanos) / 1e9;
    if (!start_) start_ = unix_seconds;
    end_ =
        std::max(end_, unix_seconds - *start_ + static_cast<double>(header.duration_nanos) / 1e9);
    nanos_per_tick_ = 1e9 / static_cast<double>(header.ticks_per_second);
    ReadSettings(chunk);
    stacks_.BeginChunk(chunk);
    chunk.ForEachEvent([&](const jfr::Type& type, Value event) {
      const auto ticks = static_cast<int64_t>(event["startTime"].Number() - header.start_ticks);
      now_ = std::max(0.0,
                      unix_seconds - *start_ + static_cast<double>(ticks) * nanos_per_tick_ / 1e9);
      ReadEvent(type.name, event);
    });
  }

  Entry& Add(Value event, Event kind, const std::string& leaf, double value, double count = 1,
             Source source = kOnly) {
    const Value thread = event["eventThread"] ? event["eventThread"] : event["sampledThread"];
    const uint32_t series =
        stacks_.SeriesOf(event["stackTrace"], thread, leaf, InfoOf(kind).resource);
    sources_.insert(source);
    kJfrEventLimit.Check(entries_.size() + 1);
    return entries_.emplace_back(Entry{now_, 0, value, static_cast<float>(count), series, source});
  }

  void ReadEvent(const std::string& type, Value event) {
    const auto number = [&](const char* field) {
      return static_cast<double>(std::max<int64_t>(0, event[field].Number()));
    };
    const auto state = [&] {
      return event["state"].Text() == "STATE_SLEEPING" ? "sleeping" : "running";
    };
    const auto add_objects = [&](double bytes, Source source) {
      const double size = number("allocationSize");
      Add(event, Event::kAlloc, jfr::NameOfClass(event["objectClass"]), bytes,
          size > 0 ? bytes / size : 0, source);
    };
    const auto add_wait = [&](const std::string& lock) {
      Add(event, Event::kLock, lock, number("duration") * nanos_per_tick_);
    };
    if (type == "jdk.ExecutionSample") {
      // Older releases of async-profiler write wall-clock samples like this, and only those have a
      // state.
      const std::string text = event["state"].Text();
      const bool is_wall =
          sampled_event_ == Event::kWall || text == "STATE_SLEEPING" ||
          (text == "STATE_RUNNABLE" && settings_["jdk.ExecutionSample#nobatch"] == "true");
      is_wall ? Add(event, Event::kWall, state(), wall_period_)
              : Add(event, sampled_event_, "", period_, 1, kExecution);
    } else if (type == "jdk.CPUTimeSample") {
      Add(event, Event::kCpu, "", number("samplingPeriod") * nanos_per_tick_, 1, kCpuTime);
    } else if (type == "profiler.WallClockSample") {
      Add(event, Event::kWall, state(), number("samples") * wall_period_, number("samples"));
    } else if (type == "seep.CounterSample") {
      const Event counter = format::ParseEvent(event["counter"].Text()).value_or(Event::kSamples);
      Add(event, InfoOf(counter).counter ? counter : Event::kSamples, "", number("count"),
          number("samples"));
    } else if (type == "jdk.ObjectAllocationSample") {
      add_objects(number("weight"), kAllocationSample);
    } else if (type == "jdk.ObjectAllocationInNewTLAB" ||
               type == "jdk.ObjectAllocationOutsideTLAB") {
      add_objects(std::max({number("tlabSize"), number("allocationSize"), alloc_interval_}),
                  kBuffer);
    } else if (type == "jdk.JavaMonitorEnter") {
      add_wait(jfr::NameOfClass(event["monitorClass"]));
    } else if (type == "jdk.ThreadPark") {
      if (const std::string lock = jfr::NameOfClass(event["parkedClass"]); IsLockClass(lock))
        add_wait(lock);
    } else if (type == "profiler.NativeLock") {
      add_wait("a lock of pthread's");
    } else if (type == "profiler.Malloc" && number("size") > 0) {
      // async-profiler takes the block in which its count of bytes passes the interval.
      const double bytes = std::max(number("size"), malloc_interval_);
      Add(event, Event::kMemory, "", bytes, bytes / number("size")).address =
          event["address"].Number();
    } else if (type == "profiler.Free") {
      sees_frees_ = true;
      kJfrEventLimit.Check(entries_.size() + 1);
      entries_.push_back(
          {now_, static_cast<uint64_t>(event["address"].Number()), 0, 0, kFree, kOnly});
    }
  }

  void DropDuplicateEvents() {
    std::erase_if(entries_, [this](const Entry& entry) {
      return (entry.source == kExecution && sources_.contains(kCpuTime)) ||
             (entry.source == kBuffer && sources_.contains(kAllocationSample));
    });
    if (std::ranges::all_of(entries_, [](const Entry& entry) { return entry.series == kFree; }))
      entries_.clear();
  }

  void DescribeProfile() {
    Profile& profile = builder_.profile();
    profile.events = {};
    for (const Entry& entry : entries_) {
      if (entry.series != kFree) profile.events.Add(EventOf(profile.series[entry.series].resource));
    }
    profile.process.start_unix_seconds = start_.value_or(0);
    Import& import = profile.import.value();
    import.has_live = profile.events.Has(Event::kMemory) && sees_frees_;
    import.has_allocated = import.has_times = import.is_one_file = true;
  }

  // Allocations without their frees have no verdict, and so make one moment.
  std::vector<ImportBuilder::Snapshot> Replay() {
    const Profile& profile = builder_.profile();
    const bool has_live = profile.import.value().has_live;
    const size_t steps =
        profile.HasMemory() && !has_live
            ? 0
            : std::clamp<size_t>(kMostJfrPoints / profile.series.size(), 1, kMostJfrMoments);
    const double end = std::max(end_, entries_.back().seconds);
    std::vector<ImportBuilder::SeriesAmounts> totals(profile.series.size());
    for (uint32_t series = 0; series < totals.size(); ++series) totals[series].series = series;
    FlatMap<uint64_t, const Entry*> blocks;
    const auto amount_of = [](const Entry& entry) {
      const bool is_sampled = entry.address != 0 && entry.count > 1;
      return Amount{entry.value, entry.count, is_sampled ? entry.value * entry.value : 0};
    };
    std::vector<ImportBuilder::Snapshot> snapshots;
    auto next = entries_.begin();
    for (size_t step = 0; step <= steps; ++step) {
      const double seconds =
          step == steps ? end : end * static_cast<double>(step) / static_cast<double>(steps);
      for (; next != entries_.end() && (next->seconds < seconds || step == steps); ++next) {
        // An address that is given out again has been freed, whether or not that was seen.
        if (const auto block = blocks.find(next->address); block != blocks.end()) {
          Amount& live = totals[block->second->series].live;
          live = live - amount_of(*block->second);
          if (live.value < 0.5) live = {};
          live.variance = std::max(live.variance, 0.0);
          blocks.erase(block);
        }
        if (next->series == kFree) continue;
        totals[next->series].allocated += amount_of(*next);
        if (next->address == 0 || !has_live) continue;
        totals[next->series].live += amount_of(*next);
        blocks[next->address] = &*next;
      }
      snapshots.push_back({file_.name(), seconds, totals});
    }
    return snapshots;
  }

  InputFile& file_;
  ImportBuilder builder_{"JFR file"};
  jfr::Stacks stacks_{builder_};
  std::map<std::string, std::string> settings_;  // by "TYPE#NAME"
  std::vector<Entry> entries_;
  std::set<Source> sources_;
  std::optional<double> start_;
  double end_ = 0;
  double now_ = 0;
  double nanos_per_tick_ = 1;
  Event sampled_event_ = Event::kCpu;  // what an execution sample stands for
  double period_ = 0;
  double wall_period_ = 0;
  double malloc_interval_ = 0;
  double alloc_interval_ = 0;
  bool sees_frees_ = false;
};

}  // namespace

bool LooksLikeJfr(std::string_view start) { return start.starts_with(jfr::kMagic); }

Profile ReadJfr(InputFile& file) {
  try {
    return JfrReader(file).Run();
  } catch (const Malformed& malformed) {
    throw Error("{} is a damaged JFR file: it has an invalid {}", file.name(), malformed.what);
  }
}

}  // namespace seep
