// The events that can be recorded, and how users name them. A new event needs one row in
// kEventTable, and a source in the guest.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "interpose/format/quantity.h"
#include "interpose/format/records.h"

namespace seep::format {

// Recordings hold these numbers, so they never change.
enum class Event : uint32_t { kMemory = 0, kCpu = 1, kAlloc = 2, kLock = 3 };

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
  // Whether the innermost frame of each stack is a Java class.
  bool has_classes = false;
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
     .has_classes = true,
     .description = "objects in the Java heap, by stack and class (JDK 11 and later)",
     .title = "Allocated in the Java heap",
     .why_not_on_jdk8 = "JDK 8 has no sampled allocation events, which came with JDK 11"},
    {.event = Event::kLock,
     .name = "lock",
     .unit = Unit::kNanoseconds,
     .resource = Resource::kLock,
     .needs_jvm = true,
     .has_classes = true,
     .description = "time spent waiting for Java monitors, by stack and class",
     .title = "Waiting for Java monitors",
     .noun = "wait",
     .pprof_count_type = "contentions",
     .pprof_value_type = "delay"},
});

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

  constexpr bool AnyStaysLive() const {
    return std::ranges::any_of(
        kEventTable, [this](const EventInfo& info) { return info.stays_live && Has(info.event); });
  }
};

inline constexpr EventSet kDefaultEvents = EventSet::Of(Event::kMemory);

// The text of kExpectedEvents, which is put together from the table at compile time.
inline constexpr auto kExpectedEventsText = [] {
  std::array<char, 64 + 24 * kEventTable.size()> text{};
  size_t size = 0;
  const auto append = [&](std::string_view words) {
    for (const char letter : words) text[size++] = letter;
  };
  for (size_t row = 0; row < kEventTable.size(); ++row) {
    append(row == 0 ? "" : row + 1 < kEventTable.size() ? ", " : " or ");
    append(kEventTable[row].name);
  }
  append(", or several of them with commas between");
  return text;
}();
inline constexpr const char* kExpectedEvents = kExpectedEventsText.data();

constexpr std::optional<EventSet> ParseEvents(std::string_view text) {
  TypedText typed(text);
  EventSet events;
  do {
    typed.SkipBlanks();
    bool is_known = false;
    for (const Event event : kEvents) {
      if (is_known || !typed.Take(NameOf(event))) continue;
      is_known = true;
      events.Add(event);
    }
    if (!is_known) return std::nullopt;
    typed.SkipBlanks();
  } while (typed.Take(","));
  return typed.AtEnd() ? std::optional(events) : std::nullopt;
}

inline constexpr uint64_t kDefaultFrequency = 100;
inline constexpr uint64_t kMaxFrequency = 4000;
inline constexpr const char* kExpectedFrequency = "a number of samples per second from 1 to 4000";
constexpr std::optional<uint64_t> ParseFrequency(std::string_view text) {
  return ParseCount(text) >= 1U && ParseCount(text) <= kMaxFrequency ? ParseCount(text)
                                                                     : std::nullopt;
}

}  // namespace seep::format
