// Adds up the verdicts on several processes. Each is judged by itself first, so that a leak in one
// does not drown in the noise of the others.
#pragma once

#include <span>

#include "report/model/report.h"

namespace seep {

// For the processes of one run, with the leading one first.
Verdict SumOfProcesses(std::span<const Replica> processes);

// For separate runs. Times count from the start of each, and one that has ended stays at its last
// values.
Verdict SumOfReplicas(std::span<const Replica> replicas);

}  // namespace seep
