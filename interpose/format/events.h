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
enum class Unit { kBytes, kNanoseconds };

struct EventInfo {
  Event event;
  std::string_view name;
  Unit unit;
  // The resources that the event's series count, from the first to the last.
  Resource first_resource;
  Resource last_resource;
  // Whether what it counts stays live until it is released. Only such events have ages and a
  // verdict.
  bool stays_live = false;
  bool needs_jvm = false;
};

// The rows are in the order of the events' numbers.
inline constexpr auto kEventTable = std::to_array<EventInfo>({
    {Event::kMemory, "memory", Unit::kBytes, Resource::kMalloc, Resource::kThread, true, false},
    {Event::kCpu, "cpu", Unit::kNanoseconds, Resource::kCpu, Resource::kCpu, false, false},
    {Event::kAlloc, "alloc", Unit::kBytes, Resource::kJavaObject, Resource::kJavaObject, true,
     true},
    {Event::kLock, "lock", Unit::kNanoseconds, Resource::kLock, Resource::kLock, false, true},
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

inline constexpr const char* kExpectedEvents =
    "memory, cpu, alloc or lock, or several of them with commas between";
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
