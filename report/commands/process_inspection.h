// Inspects a running process, with a bound on the tool's own memory.
#pragma once

#include "report/inspect/inspector.h"
#include "report/process/target/target.h"

namespace seep {

// Throws Error, also where the tool's own memory could bring on the OOM killer.
// `leaves_out_inherited` is for a forked process whose parent is inspected too.
Inspection InspectProcess(const Target& target, InspectionRequest request,
                          bool leaves_out_inherited = false);

// Inspects the process and its descendants as one service. The request's paths give only the
// folders for debug files.
Inspection InspectTree(const Target& root, const InspectionRequest& request);

// Warns that an inspection of the process alone leaves out its descendants, if it has any.
void WarnOfDescendants(const Target& target, Inspection& inspection);

}  // namespace seep
