// The table of the processes or replicas that a report adds up.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "report/model/report.h"

namespace seep {

struct ReplicaRow {
  std::string name;
  std::array<std::string, 5> cells;  // verdict, what the suspects have gained, rate, resident, time
};

// Returns the headings and then a row for each, worst first. The last row may stand for the rest.
// It is empty for a report on one process.
std::vector<ReplicaRow> ReplicaRows(const Report& report, size_t most);

}  // namespace seep
