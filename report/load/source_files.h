// Reads the source lines of findings, from folders that the user has named. A recording may come
// from elsewhere, so nothing outside those folders is read.
#pragma once

#include <string>
#include <vector>

#include "report/model/report.h"

namespace seep {

// Gives each suspect and undecided site its excerpt, and warns of the files that were not found.
void AddSourceExcerpts(const std::vector<std::string>& folders, Report& report);

}  // namespace seep
