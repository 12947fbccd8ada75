// The events that can be recorded, and how users name them. A new event needs one row in
// kEventTable, and a source in the guest.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>

#include "interpose/format/quantity.h"
#include "interpose/format/records.h"
#include "interpose/format/text.h"

namespace seep::format {

// Recordings hold these numbers, so they never change.
enum class Event : uint32_t {
  kMemory = 0,
  kCpu = 1,
  kAlloc = 2,
  kLock = 3,
  kWall = 4,
  kSamples = 5,
  // The other events of perf_event_open follow, and have no names here.
  kPageFaults = 6,
  kContextSwitches = 7,
};

constexpr Resource CounterResource(Event event) {
  return static_cast<Resource>(static_cast<uint32_t>(Resource::kFirstCounter) +
                               static_cast<uint32_t>(event) -
                               static_cast<uint32_t>(Event::kSamples));
}

// An event as perf_event_open knows it.
struct PerfCounter {
  enum Type : uint32_t { kHardware = 0, kSoftware = 1, kCache = 3 };

  Type type;
  uint64_t config;
  // The events between two samples at the usual frequency, or 0 if the kernel is to adapt that. It
  // does so badly for events that come in bursts. It is a prime, so that no loop keeps step with
  // it.
  uint64_t period = 0;
  bool is_in_kernel = false;  // whether it never happens in the program's own code
};

// What the amounts of a series measure.
enum class Unit { kBytes, kNanoseconds, kCount };

struct EventInfo {
  Event event;
  std::string_view name;
  Unit unit;
  // What the event's series count. Memory also has all resources that no other event has.
  Resource resource;
  // Whether what it counts stays live until it is released. Only such events have ages and a
  // verdict.
  bool stays_live = false;
  bool needs_jvm = false;
  // Whether it interrupts the code at a fixed period. Its stacks then end at any instruction, so
  // reports list it by function and count it in samples.
  bool is_periodic = false;
  // Whether --frequency says how often it is sampled.
  bool has_frequency = false;
  // Whether only other profilers' files have it.
  bool is_imported = false;
  std::optional<PerfCounter> counter;
  // What the innermost frame of each stack stands for if it is no function: "class" or "state".
  std::string_view leaf_noun;
  // The line that `seep list` shows.
  std::string_view description;
  // The heading of its part of a report.
  std::string_view title;
  // Why JDK 8 cannot record it. It is empty if that JDK can.
  std::string_view why_not_on_jdk8;
  // The last three are for events that do not stay live: what one occurrence is called, and the
  // pprof sample types of their number and of their amount.
  std::string_view noun;
  std::string_view pprof_count_type;
  std::string_view pprof_value_type;
};

constexpr EventInfo CounterEvent(uint32_t number, std::string_view name, std::string_view title,
                                 PerfCounter counter, std::string_view description) {
  const auto event = static_cast<Event>(number);
  return {.event = event,
          .name = name,
          .unit = Unit::kCount,
          .resource = CounterResource(event),
          .is_periodic = counter.type != PerfCounter::kSoftware,
          .has_frequency = true,
          .counter = counter,
          .description = description,
          .title = title,
          .noun = "sample",
          .pprof_count_type = "samples",
          .pprof_value_type = name};
}

// The rows are in the order of the events' numbers.
inline constexpr auto kEventTable = std::to_array<EventInfo>({
    {.event = Event::kMemory,
     .name = "memory",
     .unit = Unit::kBytes,
     .resource = Resource::kMalloc,
     .stays_live = true,
     .description = "native memory: malloc, mappings and threads (the default)"},
    {.event = Event::kCpu,
     .name = "cpu",
     .unit = Unit::kNanoseconds,
     .resource = Resource::kCpu,
     .is_periodic = true,
     .has_frequency = true,
     .description = "CPU time of every thread",
     .title = "CPU time",
     .noun = "sample",
     .pprof_count_type = "samples",
     .pprof_value_type = "cpu"},
    {.event = Event::kAlloc,
     .name = "alloc",
     .unit = Unit::kBytes,
     .resource = Resource::kJavaObject,
     .stays_live = true,
     .needs_jvm = true,
     .leaf_noun = "class",
     .description = "objects in the Java heap, by stack and class (JDK 11 and later)",
     .title = "Allocated in the Java heap",
     .why_not_on_jdk8 = "JDK 8 has no sampled allocation events, which came with JDK 11"},
    {.event = Event::kLock,
     .name = "lock",
     .unit = Unit::kNanoseconds,
     .resource = Resource::kLock,
     .leaf_noun = "class",
     .description = "waits for Java's locks and for pthread's, by stack and lock; and deadlocks",
     .title = "Waiting for locks",
     .noun = "wait",
     .pprof_count_type = "contentions",
     .pprof_value_type = "delay"},
    {.event = Event::kWall,
     .name = "wall",
     .unit = Unit::kNanoseconds,
     .resource = Resource::kWall,
     .is_periodic = true,
     .has_frequency = true,
     .leaf_noun = "state",
     .description = "time of every thread, running or not, with its state",
     .title = "Wall-clock time of all threads",
     .noun = "sample",
     .pprof_count_type = "samples",
     .pprof_value_type = "wall"},
    {.event = Event::kSamples,
     .name = "samples",
     .unit = Unit::kCount,
     .resource = CounterResource(Event::kSamples),
     .is_periodic = true,
     .is_imported = true,
     .title = "Samples",
     .noun = "sample",
     .pprof_count_type = "samples",
     .pprof_value_type = "events"},
    CounterEvent(6, "page-faults", "Page faults", {PerfCounter::kSoftware, 2, 31},
                 "pages that are touched for the first time, or read back in"),
    CounterEvent(7, "context-switches", "Context switches", {PerfCounter::kSoftware, 3, 7, true},
                 "threads that block or are preempted"),
    CounterEvent(8, "major-faults", "Major page faults", {PerfCounter::kSoftware, 6, 1},
                 "page faults that wait for a disk"),
    CounterEvent(9, "cpu-migrations", "CPU migrations", {PerfCounter::kSoftware, 4, 1, true},
                 "threads that move to another CPU"),
    CounterEvent(10, "cycles", "CPU cycles", {PerfCounter::kHardware, 0}, "the CPU's cycles"),
    CounterEvent(11, "instructions", "Instructions", {PerfCounter::kHardware, 1},
                 "instructions that were completed"),
    CounterEvent(12, "cache-references", "Cache references", {PerfCounter::kHardware, 2},
                 "accesses to the last level of cache"),
    CounterEvent(13, "cache-misses", "Cache misses", {PerfCounter::kHardware, 3},
                 "misses in the last level of cache"),
    CounterEvent(14, "branch-instructions", "Branches", {PerfCounter::kHardware, 4},
                 "branches that were completed"),
    CounterEvent(15, "branch-misses", "Branch misses", {PerfCounter::kHardware, 5},
                 "branches that were mispredicted"),
    CounterEvent(16, "L1-dcache-load-misses", "L1 load misses", {PerfCounter::kCache, 0x10000},
                 "loads that miss the first level of cache"),
    CounterEvent(17, "LLC-load-misses", "LLC load misses", {PerfCounter::kCache, 0x10002},
                 "loads that miss the last level of cache"),
    CounterEvent(18, "dTLB-load-misses", "TLB load misses", {PerfCounter::kCache, 0x10003},
                 "loads that miss the TLB"),
});
static_assert(static_cast<uint32_t>(kEventTable.back().resource) + 1 == kResourceCount);

inline constexpr auto kEvents = [] {
  std::array<Event, kEventTable.size()> events{};
  for (size_t row = 0; row < events.size(); ++row) events[row] = kEventTable[row].event;
  return events;
}();

constexpr const EventInfo& InfoOf(Event event) { return kEventTable[static_cast<size_t>(event)]; }
constexpr std::string_view NameOf(Event event) { return InfoOf(event).name; }
constexpr bool NeedsJvm(Event event) { return InfoOf(event).needs_jvm; }

// A set of events. A recording holds its `bits`.
struct EventSet {
  uint32_t bits = 0;

  static constexpr EventSet Of(Event event) { return {1U << static_cast<uint32_t>(event)}; }
  constexpr bool Has(Event event) const { return (bits & Of(event).bits) != 0; }
  constexpr void Add(Event event) { bits |= Of(event).bits; }
  constexpr bool operator==(const EventSet&) const = default;

  template <typename Column>
  constexpr bool Any(Column EventInfo::*column) const {
    return std::ranges::any_of(
        kEventTable, [&](const EventInfo& info) { return Has(info.event) && info.*column; });
  }
  constexpr bool AnyStaysLive() const { return Any(&EventInfo::stays_live); }
};

inline constexpr EventSet kDefaultEvents = EventSet::Of(Event::kMemory);

inline constexpr const char* kExpectedEvents =
    "memory, cpu, alloc, lock, wall, page-faults or another event of seep list, or several of them "
    "with commas between";

// What async-profiler and perf call some of the events.
inline constexpr auto kEventAliases = std::to_array<std::pair<std::string_view, Event>>({
    {"nativemem", Event::kMemory},
    {"itimer", Event::kCpu},
    {"ctimer", Event::kCpu},
    {"cpu-clock", Event::kCpu},
    {"nativelock", Event::kLock},
    {"faults", Event::kPageFaults},
    {"cs", Event::kContextSwitches},
});

constexpr std::optional<Event> ParseEvent(std::string_view word) {
  const auto is = [word](std::string_view name) {
    TypedText typed(word);
    typed.SkipBlanks();
    return typed.Take(name) && typed.AtEnd();
  };
  for (const EventInfo& info : kEventTable) {
    if (is(info.name) && !info.is_imported) return info.event;
  }
  for (const auto& [alias, event] : kEventAliases) {
    if (is(alias)) return event;
  }
  return std::nullopt;
}

constexpr std::optional<EventSet> ParseEvents(std::string_view text) {
  if (text.ends_with(',')) return std::nullopt;
  EventSet events;
  do {
    const std::optional<Event> event = ParseEvent(TakeUntil(text, ','));
    if (!event) return std::nullopt;
    events.Add(*event);
  } while (!text.empty());
  return events;
}

inline constexpr uint64_t kDefaultFrequency = 100;
inline constexpr uint64_t kMaxFrequency = 4000;
inline constexpr const char* kExpectedFrequency = "a number of samples per second from 1 to 4000";
constexpr std::optional<uint64_t> ParseFrequency(std::string_view text) {
  return ParseCount(text) >= 1U && ParseCount(text) <= kMaxFrequency ? ParseCount(text)
                                                                     : std::nullopt;
}

// Takes the time between two samples as async-profiler does, and returns their frequency. A bare
// number is in nanoseconds.
inline constexpr const char* kExpectedPeriod = "a time from 250us to 1s, such as 10ms";
constexpr std::optional<uint64_t> ParsePeriodAsFrequency(std::string_view text) {
  TypedText typed(text);
  const double number = typed.TakeNumber().value_or(0);
  const double unit = typed.Take("us") ? 1e3 : typed.Take("ms") ? 1e6 : typed.Take("s") ? 1e9 : 1;
  if (unit == 1) typed.Take("ns");
  const double nanos = number * unit;
  if (!typed.AtEnd() || nanos < 1e9 / kMaxFrequency || nanos > 1e9) return std::nullopt;
  return static_cast<uint64_t>((1e9 + nanos / 2) / nanos);
}

}  // namespace seep::format
