// The sentences with which every format opens.
#pragma once

#include <string>
#include <vector>

#include "report/model/process_name.h"
#include "report/model/report.h"

namespace seep {

// Returns sentences such as "orders.jar (pid 4121) ran 42 min and was killed (SIGKILL). Resident
// memory grew from ...".
std::string Headline(const Report& report);

// Returns a text such as "1 leak" or "No leak found in 42 min: ...".
std::string ConclusionText(const Report& report);

// These two say where the memory of a healthy process is, and what to do next. They are empty for
// any other process.
std::string LargestPartText(const Verdict& verdict);
std::vector<std::string> NextSteps(const Report& report);

// Returns how many suspects the filters hide, or an empty string if they hide none.
std::string FilteredText(const Verdict& verdict);

}  // namespace seep
