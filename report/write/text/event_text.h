// What the text report says of CPU time, Java allocations and waiting.
#pragma once

#include <string>
#include <vector>

#include "report/model/report.h"

namespace seep {

// The lines are not yet printable.
std::vector<std::string> EventLines(const View& view);

}  // namespace seep
