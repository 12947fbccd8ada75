// Tells which events a running process can record.
#pragma once

#include <string>

#include "report/model/events.h"
#include "report/process/target/target.h"

namespace seep {

// Returns why the process cannot record the event, or an empty string if it can.
std::string WhyUnavailable(const Target& target, Event event);

// Throws Error unless the process can record all the events. The message names those that it can.
void RequireEvents(const Target& target, EventSet events);

}  // namespace seep
