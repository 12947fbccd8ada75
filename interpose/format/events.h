// What can be recorded, and how users name it.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "interpose/format/quantity.h"

namespace seep::format {

enum class Event : uint32_t { kMemory = 0, kCpu = 1, kAlloc = 2, kLock = 3 };

inline constexpr std::array kEvents = {Event::kMemory, Event::kCpu, Event::kAlloc, Event::kLock};

constexpr std::string_view NameOf(Event event) {
  constexpr std::array<std::string_view, kEvents.size()> kNames = {"memory", "cpu", "alloc",
                                                                   "lock"};
  return kNames[static_cast<size_t>(event)];
}

constexpr bool NeedsJvm(Event event) { return event == Event::kAlloc || event == Event::kLock; }

// A recording holds `bits`.
struct EventSet {
  uint32_t bits = 0;

  static constexpr EventSet Of(Event event) { return {1U << static_cast<uint32_t>(event)}; }
  constexpr bool Has(Event event) const { return (bits & Of(event).bits) != 0; }
  constexpr void Add(Event event) { bits |= Of(event).bits; }
  constexpr bool operator==(const EventSet&) const = default;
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
