// The events that a running process offers.
#pragma once

#include <string>

#include "report/model/events.h"
#include "report/process/target/target.h"

namespace seep {

// Empty if the process offers the event.
std::string WhyUnavailable(const Target& target, Event event);

// Throws Error, which names the choices.
void RequireEvents(const Target& target, EventSet events);

}  // namespace seep
