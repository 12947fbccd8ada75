// The part of the text report that is about an event other than memory.
#pragma once

#include <string>
#include <vector>

#include "report/model/report.h"

namespace seep {

// The caller must still make the lines printable.
std::vector<std::string> EventLines(const View& view);

}  // namespace seep
