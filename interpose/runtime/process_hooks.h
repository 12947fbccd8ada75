// Hooks for the calls by which a process ends, or changes what it is allowed to do.
#pragma once

namespace seep {

void FindRealProcessFunctions();

}  // namespace seep
