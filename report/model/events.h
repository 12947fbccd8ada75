// What the tool derives from the table of events in interpose/format/events.h. Code asks the table
// for a property, and names an event only for what is truly that event's own.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "interpose/format/events.h"

namespace seep {

using format::Event;
using format::EventInfo;
using format::EventSet;
using format::InfoOf;
using format::Resource;
using format::Unit;

// Returns whether what the event counts stays live until it is released, as memory does. The other
// events, such as CPU time, only add up.
constexpr bool StaysLive(Event event) { return InfoOf(event).stays_live; }

// Returns the event whose series count this resource.
constexpr Event EventOf(Resource resource) {
  for (const EventInfo& info : format::kEventTable) {
    if (resource == info.resource) return info.event;
  }
  return Event::kMemory;
}

// Returns the events whose rows satisfy the predicate, which may be a pointer to a column.
template <typename Predicate>
EventSet EventsWhere(Predicate predicate) {
  EventSet events;
  for (const EventInfo& info : format::kEventTable) {
    if (std::invoke(predicate, info)) events.Add(info.event);
  }
  return events;
}

// Returns those that seep can record.
inline EventSet AllEvents() {
  return EventsWhere([](const EventInfo& info) { return !info.is_imported; });
}

constexpr EventSet operator|(EventSet a, EventSet b) { return {a.bits | b.bits}; }
constexpr EventSet operator&(EventSet a, EventSet b) { return {a.bits & b.bits}; }
constexpr EventSet operator-(EventSet a, EventSet b) { return {a.bits & ~b.bits}; }

// Returns the events of the set in the order of the table.
std::vector<Event> ListOf(EventSet events);

// Returns a list such as "memory, cpu and lock", or "no event".
std::string EventsText(EventSet events, std::string_view last_separator = " and ");

// Returns the unit's name in JSON and in pprof files, such as "nanoseconds".
std::string_view UnitName(Unit unit);

// Returns a text such as "812 MiB", "1.25 s" or "3,180".
std::string FormatValue(double value, Unit unit);
// The same with a sign.
std::string FormatChange(double value, Unit unit);

}  // namespace seep
