// What the text and the page both say about an event other than memory.
#pragma once

#include <string>
#include <vector>

#include "report/model/report.h"
#include "report/write/wording/event_summary.h"

namespace seep {

// Returns whether the event is listed by innermost function, and not by site. Blocked threads all
// end in the same few functions of the C library, so waits are listed by site.
bool IsListedByFunction(Event event);

// Returns a text such as "97.0% are complete; the rest: [too deep] 3%".
std::string CompletenessText(const EventSummary& summary, double whole);

// Returns a warning if the samples add up to much less than the process's CPU time, or else
// nothing.
std::string CoverageText(const View& view);

std::string DeadlockTitle(const std::vector<View::Entry>& cycle);
// Says what the thread at that place in the cycle waits for.
std::string WaitText(const std::vector<View::Entry>& cycle, size_t at);

}  // namespace seep
