// The lines of the text that come from an inspection.
#pragma once

#include <string>
#include <vector>

#include "report/model/report.h"

namespace seep {

std::vector<std::string> GroupLines(const Report& report);

// Returns the tables of size classes and of Native Memory Tracking, where there are any.
std::vector<std::string> AllocatorLines(const Inspection& inspection);

// Returns the table of the processes that were inspected together, if there are several.
std::vector<std::string> MemberLines(const Inspection& inspection);

}  // namespace seep
