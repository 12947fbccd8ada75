// The profile, which every reader produces and the analysis consumes. It holds one process's memory
// and other events by stack, over time.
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
#include "report/model/inspection.h"
#include "report/model/units.h"
#include "report/model/warning.h"

namespace seep {

// /proc appends this to the path of a mapped file that has been deleted.
inline constexpr std::string_view kDeletedSuffix = " (deleted)";

// A program or a shared library, with what is needed to find the same build again.
struct ModuleFile {
  std::string path;
  std::string build_id;  // raw bytes
  uint64_t size = 0;
  uint64_t modified_seconds = 0;  // for a dump's program, when the dump was written
  bool is_program = false;
  // Whether its addresses are offsets in the file and not ELF addresses, as in other profilers'
  // files.
  bool has_file_offsets = false;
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
  kClass,  // of the Java object that was allocated, or a lock, or a thread's state
  kKernel,
};

// These are the names of the gaps that code outside the readers tests for.
inline constexpr const char* kOwnTimeName = "[seep]";
inline constexpr const char* kGeneratedCodeName = "[generated code]";
inline constexpr const char* kTooDeepName = "[too deep]";
inline constexpr const char* kTableFullName = "[table full]";
inline constexpr const char* kJavaNotWalkedName = "[Java frames not walked]";

// perf and async-profiler mark the kernel's functions like this.
inline constexpr std::string_view kKernelSuffix = "_[k]";

// One physical frame, which stands for several functions if some are inlined.
struct Location {
  FrameKind kind = FrameKind::kNative;
  size_t module = 0;                      // for native frames
  uint64_t address = 0;                   // for native frames; a gap has its reason here
  std::vector<SourcePosition> positions;  // the innermost inlined function first
  bool is_verbatim = false;               // its names need not be C++, and are not shortened
  // Whether it is a global variable that points to blocks, and not a frame.
  bool is_variable = false;
  bool is_lock = false;  // such a variable, as the innermost frame of a wait
  // Whether the address is an interrupted instruction and not a call. Only other profilers' files
  // set it.
  bool is_no_call = false;
  // The distance from the start of its function. It is set only if the function has no name and the
  // profile has a periodic event.
  uint64_t offset_in_function = 0;
};

// The deepest stack that a reader accepts. It is far more than profilers record, and bounds the
// work that a crafted file can cause.
inline constexpr uint32_t kMaxStackDepth = 4096;

// Stacks form a tree from their outermost frames inwards.
struct StackNode {
  static constexpr uint32_t kNone = UINT32_MAX;

  uint32_t parent = kNone;
  uint32_t location = 0;
};

// An estimate of a total from its samples. The event gives it its unit: `value` is in bytes for
// memory and in nanoseconds for time, and `count` counts blocks, samples or waits.
struct Amount {
  double value = 0;
  double count = 0;
  double variance = 0;  // of `value`

  Amount& operator+=(const Amount& other) {
    value += other.value;
    count += other.count;
    variance += other.variance;
    return *this;
  }
  Amount operator-(const Amount& other) const {
    return {value - other.value, count - other.count, variance - other.variance};
  }

  // Returns half the width of the value's 95% confidence interval.
  double Error() const;
  bool IsEmpty() const { return value == 0 && count == 0; }
};

using format::Referrer;

constexpr bool IsLost(Referrer referrer) {
  return referrer == Referrer::kNothing || referrer == Referrer::kLostBlock;
}

// The amounts of one stack, thread name and resource over time.
struct Series {
  // A point holds from its tick until the next point.
  struct Point {
    uint32_t tick = 0;
    Amount live;
    Amount allocated;  // since the start

    // Returns the change of the live amount. Samples that are live at both moments cancel, and add
    // nothing to the variance.
    Amount GrowthSince(const Point& earlier) const;
  };

  // The address ranges of the series that map one file, or no file. Each point holds from its
  // census until the next point.
  struct Backing {
    std::string file;
    bool is_deleted = false;
    std::vector<std::pair<size_t, Usage>> points;

    Usage At(size_t census) const;
  };

  // The bytes and blocks of one slot, from one of the profile's age records on.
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
  bool holds_pooled_blocks = false;  // a census found sampled blocks of a pool in its memory
  bool is_inherited = false;         // all of it was allocated by the parent, before the fork

  Point At(size_t tick) const;
  double PeakValue() const;
};

// The figures of the whole process at one time. The guest writes ticks at growing intervals.
struct Tick {
  double seconds = 0;
  // Whether it marks a peak between two regular ticks. It then has none of the figures below.
  bool is_peak = false;
  uint64_t resident_bytes = 0;
  uint64_t resident_file_bytes = 0;
  uint64_t own_bytes = 0;
  uint64_t interval = 0;
  // This counter and those after it count from the start of the recording.
  uint64_t lost_samples = 0;
  uint64_t forks = 0;
  uint64_t collections = 0;
  uint64_t full_collections = 0;  // those known to have covered the whole Java heap
  uint64_t cpu_nanos = 0;         // the process's, while it was being sampled
};

// A time at which the guest wrote the ages of the live blocks.
struct AgeRecord {
  double seconds = 0;
  uint32_t steps = 0;  // since the start of the first cohort
};

// How the process ended, as its parent saw it.
struct Termination {
  int exit_status = 0;
  int signal = 0;
  double seconds = 0;
  uint64_t peak_resident_bytes = 0;  // of the process or of a child that it waited for
};

struct Process {
  enum class Origin { kFirst, kForked, kExecuted };
  enum class Ending { kUnknown, kExited, kRecorderGaveUp, kStopped, kStillRunning };

  int pid = 0;
  int parent_pid = 0;
  uint64_t run_id = 0;
  double start_unix_seconds = 0;
  std::string program;
  std::string title;                      // what it calls itself, if not by its program
  std::vector<std::string> command_line;  // as SafeCommandLine() leaves it
  std::string allocator;
  std::string runtime;
  // Whether the recording began after the process, by attaching or by a call of seep's API.
  bool began_late = false;
  // How long the process had run by then, or 0 if that is not known.
  double earlier_seconds = 0;
  std::string out_of_memory;  // the message of an OutOfMemoryError that its JVM threw
  std::string copy_path;      // where the tool that attached writes the recording
  Origin origin = Origin::kFirst;
  bool leads_run = false;  // it stands for its run, in place of the script that started it
  Ending ending = Ending::kUnknown;
  std::optional<Termination> termination;
};

// The descendants of a process that have no recording, as the tool has seen them from outside.
struct UnrecordedChildren {
  // Sizes are of the anonymous resident memory, with what a fork still shares with its parent.
  struct Grown {
    int pid = 0;
    std::string name;
    double first_bytes = 0;
    double last_bytes = 0;
    double seconds = 0;
  };

  // Resident memory moves by less than this for many harmless reasons.
  static constexpr double kLeastGrowth = 2 << 20;

  size_t count = 0;
  bool were_watched = true;
  std::vector<Grown> grown;  // most first
};

// A time that the program has named through seep's API.
struct Mark {
  double seconds = 0;
  std::string name;
};

// One of the sampled page faults.
struct Fault {
  uint64_t address = 0;
  uint32_t series = 0;
};

// A search of the process's memory for pointers to the sampled blocks.
struct Scan {
  // The bytes of one series that one kind of referrer pointed to.
  struct Holding {
    uint32_t series = 0;
    Referrer referrer = Referrer::kNothing;
    uint32_t location = 0;  // of a global
    double bytes = 0;
  };

  double seconds = 0;  // when it began
  double duration = 0;
  double bytes = 0;
  double swapped_bytes = 0;  // not scanned
  bool is_automatic = false;
  std::vector<Holding> holdings;  // in order of series

  std::span<const Holding> HoldingsOf(uint32_t series) const;

  // Returns whether the scan was made at about that time.
  bool IsAt(double time) const { return time > seconds - 1.5 && time < seconds + duration + 1.5; }
};

// Describes the files of another profiler that the profile was read from.
struct Import {
  std::string noun;  // "jemalloc dump"
  std::vector<std::string> files;
  bool has_live = true;
  bool has_allocated = false;
  // Whether the dumps' times are known. If not, a tick's seconds are the number of dumps before it.
  bool has_times = false;
  bool is_one_file = false;  // with all the moments in it, as a JFR file has
};

// The part of a run that --from and --to have chosen. The profile's times count from its start.
struct TimeRange {
  double from = 0;
  double to = 0;
};

struct Profile {
  std::string path;
  std::optional<Import> import;
  std::optional<TimeRange> time_range;
  Process process;
  // The command or trigger that saved it, if it is a snapshot and so describes only one time.
  std::optional<std::string> snapshot_reason;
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
  std::vector<std::string> blind_spots;   // why allocations could not be seen at all
  std::vector<std::string> pool_entries;  // the entry points of the pools that seep could see into
  std::vector<LiveSample> live_samples;   // the last that were written
  std::vector<Fault> faults;
  // The deadlocks at the end. Each has a series for each of its threads, and each thread waits for
  // the next.
  std::vector<std::vector<uint32_t>> deadlocks;
  // It follows the end of an attached recording, or is all that a snapshot holds.
  std::optional<Inspection> inspection;
  // It is from while the recording ran, and tells only what held the samples.
  std::optional<Inspection> holder_inspection;
  std::optional<Sharing> sharing;
  UnrecordedChildren children;
  bool is_outline = false;  // see OutlineOf()

  std::vector<Warning> AllWarnings() const;  // with the blind spots first
  // Returns whether the profile is of seep inspect. Its stacks are then paths from roots to groups.
  bool IsInspection() const { return inspection && snapshot_reason; }
  bool HasMemory() const { return events.AnyStaysLive(); }
  const Scan* LastScan() const { return scans.empty() ? nullptr : &scans.back(); }
  // Returns whether the user asked for any of the scans. An automatic scan may have followed that
  // one.
  bool HasRequestedScan() const { return !std::ranges::all_of(scans, &Scan::is_automatic); }
  bool OmitsStart() const { return time_range && time_range->from > 0; }
  Clock clock() const { return {time_range ? time_range->from : 0, import && !import->has_times}; }
};

// Returns a copy with the first and the last moment, and no stacks. A report on many processes has
// room for only one whole profile at a time.
Profile OutlineOf(const Profile& profile);

// Returns the seconds from the start of the recording to the end of the process, or to the last
// tick.
double LengthOf(const Profile& profile);

// Returns whether both are recordings or snapshots of one run of one process.
bool IsSameRun(const Profile& a, const Profile& b);

// Throws Error if the profile has no tick.
void RequireTicks(const Profile& profile);

// Throws Error if the profile has no event that records memory.
void RequireMemory(const Profile& profile);

}  // namespace seep
