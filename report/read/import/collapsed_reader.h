// Reads collapsed stacks, which are lines of "root;caller;leaf bytes" as async-profiler and the
// FlameGraph scripts write them.
#pragma once

#include "report/model/profile.h"
#include "report/read/input_file.h"

namespace seep {

// Throws Error, which names the line.
Profile ReadCollapsed(InputFile& file, std::optional<EventSet> events = {});

}  // namespace seep
