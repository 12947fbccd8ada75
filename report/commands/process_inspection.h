// Inspects a running process, with a bound on the tool's own memory.
#pragma once

#include "report/inspect/inspector.h"
#include "report/process/target/target.h"

namespace seep {

// Throws Error, also where the tool's own memory could bring on the OOM killer.
Inspection InspectProcess(const Target& target, const InspectionRequest& request);

}  // namespace seep
