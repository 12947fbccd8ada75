// Tells which events a running process can record.
#pragma once

#include <optional>
#include <string>

#include "report/model/events.h"
#include "report/process/target/target.h"

namespace seep {

// Returns why the process, or without one this machine, cannot record the event, or an empty string
// if it can. The counters are tried with the tool's own rights.
std::string WhyUnavailable(const std::optional<Target>& target, Event event);

// Throws Error unless all the events can be recorded.
void RequireEvents(const std::optional<Target>& target, EventSet events);

}  // namespace seep
