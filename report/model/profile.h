// What every reader produces: one process's memory by stack, over time.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "interpose/format/events.h"
#include "interpose/format/records.h"
#include "report/model/census.h"
#include "report/model/events.h"
#include "report/model/units.h"
#include "report/model/warning.h"

namespace seep {

// /proc appends this to the path of a mapped file that has been deleted.
inline constexpr std::string_view kDeletedSuffix = " (deleted)";

struct ModuleFile {
  std::string path;
  std::string build_id;  // raw bytes
  uint64_t size = 0;
  uint64_t modified_seconds = 0;  // for a dump's program, when the dump was written
  bool is_program = false;
  bool has_file_offsets = false;  // in place of ELF addresses, as other profilers' files have
};

struct SourcePosition {
  std::string function;  // demangled but not shortened; empty if unknown
  std::string file;
  int line = 0;
};

enum class FrameKind {
  kEntryPoint,  // the hooked function that was called
  kNative,
  kJava,
  kGap,    // stands for frames that are missing
  kClass,  // of the Java object that was allocated or waited for
};

// Of gaps.
inline constexpr const char* kOwnTimeName = "[seep]";
inline constexpr const char* kGeneratedCodeName = "[generated code]";
inline constexpr const char* kTooDeepName = "[too deep]";
inline constexpr const char* kTableFullName = "[table full]";
inline constexpr const char* kJavaNotWalkedName = "[Java frames not walked]";

// One physical frame.
struct Location {
  FrameKind kind = FrameKind::kNative;
  size_t module = 0;                      // for native frames
  uint64_t address = 0;                   // for those too; for a gap, why it is there
  std::vector<SourcePosition> positions;  // the innermost inlined function first
  bool is_verbatim = false;               // its names need not be C++, and are not shortened
  bool is_variable = false;               // no frame, but a global that points to blocks
  bool is_no_call = false;  // in another profiler's file, where a sample interrupted the code
  uint64_t offset_in_function = 0;  // if that has no name, and the profile has CPU time
};

// Far more than profilers take. It bounds the work that a crafted file can cause.
inline constexpr uint32_t kMaxStackDepth = 4096;

// Stacks form a tree from their outermost frames inwards.
struct StackNode {
  static constexpr uint32_t kNone = UINT32_MAX;

  uint32_t parent = kNone;
  uint32_t location = 0;
};

// An estimate of the whole from the samples.
struct Amount {
  double value = 0;
  double count = 0;
  double variance = 0;  // of `bytes`

  Amount& operator+=(const Amount& other) {
    value += other.value;
    count += other.count;
    variance += other.variance;
    return *this;
  }
  Amount operator-(const Amount& other) const {
    return {value - other.value, count - other.count, variance - other.variance};
  }

  // Half the 95% confidence interval.
  double Error() const;
  bool IsEmpty() const { return value == 0 && count == 0; }
};

using format::Referrer;

constexpr bool IsLost(Referrer referrer) {
  return referrer == Referrer::kNothing || referrer == Referrer::kLostBlock;
}

// The memory of one stack, thread name and resource.
struct Series {
  // Holds from its tick until the next point.
  struct Point {
    uint32_t tick = 0;
    Amount live;
    Amount allocated;  // since the start

    // Samples that are live at both moments cancel, and add nothing to the variance.
    Amount GrowthSince(const Point& earlier) const;
  };

  // Its ranges that map one file, or none. A point holds from its census until the next point.
  struct Backing {
    std::string file;
    bool is_deleted = false;
    std::vector<std::pair<size_t, Usage>> points;

    Usage At(size_t census) const;
  };

  // The bytes and blocks of one slot, from one of the profile's moments of ages on.
  // interpose/format/ages.h explains the slots.
  struct AgeChange {
    uint32_t record = 0;
    uint32_t slot = 0;
    double bytes = 0;
    double blocks = 0;
  };

  uint32_t leaf = 0;
  std::string thread;
  Resource resource = Resource::kMalloc;
  std::vector<Point> points;
  std::vector<Backing> backings;
  std::vector<AgeChange> ages;

  Point At(size_t tick) const;
  double PeakValue() const;
};

struct Tick {
  double seconds = 0;
  bool is_peak = false;  // a chosen moment, not a regular one; it has none of the figures below
  uint64_t resident_bytes = 0;
  uint64_t resident_file_bytes = 0;
  uint64_t own_bytes = 0;
  uint64_t interval = 0;
  uint64_t lost_samples = 0;  // this and the following count from the start
  uint64_t forks = 0;
  uint64_t collections = 0;
  uint64_t full_collections = 0;  // those known to have covered the whole Java heap
  uint64_t cpu_nanos = 0;         // the process's, while it was being sampled
};

// A moment at which the ages were written.
struct AgeRecord {
  double seconds = 0;
  uint32_t steps = 0;  // since the start of the first cohort
};

// How the process ended, as its parent saw it.
struct Termination {
  int exit_status = 0;
  int signal = 0;
  double seconds = 0;
};

struct Process {
  enum class Origin { kFirst, kForked, kExecuted };
  enum class Ending { kUnknown, kExited, kRecorderGaveUp, kStopped, kStillRunning };

  int pid = 0;
  int parent_pid = 0;
  uint64_t run_id = 0;
  double start_unix_seconds = 0;
  std::string program;
  std::vector<std::string> command_line;
  std::string allocator;
  std::string runtime;
  bool began_late = false;     // by attaching, or by a call
  double earlier_seconds = 0;  // for which it had run by then; 0 if that is not known
  std::string out_of_memory;   // the message of an OutOfMemoryError that its JVM threw
  std::string copy_path;       // where the tool that attached writes the recording
  Origin origin = Origin::kFirst;
  Ending ending = Ending::kUnknown;
  std::optional<Termination> termination;
};

struct Mark {
  double seconds = 0;
  std::string name;
};

// A search of the process's memory for pointers to the sampled blocks.
struct Scan {
  // What pointed to so much of a series.
  struct Holding {
    uint32_t series = 0;
    Referrer referrer = Referrer::kNothing;
    uint32_t location = 0;  // of a global
    double bytes = 0;
  };

  double seconds = 0;  // when it began
  double duration = 0;
  double bytes = 0;
  double swapped_bytes = 0;  // were left out
  bool is_automatic = false;
  std::vector<Holding> holdings;  // in order of series

  std::span<const Holding> HoldingsOf(uint32_t series) const;

  // Whether it was made at about that time.
  bool IsAt(double time) const { return time > seconds - 1.5 && time < seconds + duration + 1.5; }
};

// What another profiler's files can tell.
struct Import {
  std::string noun;  // "jemalloc dump"
  std::vector<std::string> files;
  bool has_live = true;
  bool has_allocated = false;
  bool has_times = false;  // if not, a tick's seconds are the number of dumps before it
};

// A part of a run. The profile's times count from its start.
struct TimeRange {
  double from = 0;
  double to = 0;
};

struct Profile {
  std::string path;
  std::optional<Import> import;
  std::optional<TimeRange> time_range;
  Process process;
  std::optional<std::string> snapshot_reason;  // set if it holds only its last moment
  std::vector<Mark> marks;
  EventSet events = format::kDefaultEvents;  // those that were recorded
  std::vector<ModuleFile> modules;
  std::vector<Location> locations;
  std::vector<StackNode> nodes;
  std::vector<Series> series;
  std::vector<Tick> ticks;  // in time order; the last is a regular one
  std::vector<Census> censuses;
  std::vector<AgeRecord> age_records;  // none before format 4, or in other tools' files
  std::vector<Scan> scans;             // in time order
  std::vector<Warning> warnings;
  std::vector<std::string> blind_spots;  // why allocations could not be seen at all

  std::vector<Warning> AllWarnings() const;  // with the blind spots first
  bool HasMemory() const { return events.AnyStaysLive(); }
  const Scan* LastScan() const { return scans.empty() ? nullptr : &scans.back(); }
  // An automatic one may have followed it.
  bool HasRequestedScan() const { return !std::ranges::all_of(scans, &Scan::is_automatic); }
  bool OmitsStart() const { return time_range && time_range->from > 0; }
  Clock clock() const { return {time_range ? time_range->from : 0, import && !import->has_times}; }
};

// Whether they are recordings or snapshots of one run of one process.
bool IsSameRun(const Profile& a, const Profile& b);

// Throws Error if the profile has no tick.
void RequireTicks(const Profile& profile);

// Throws Error if the profile has no event that records memory.
void RequireMemory(const Profile& profile);

}  // namespace seep
