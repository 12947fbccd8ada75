// A vector that several functions append to belongs to whichever made it grow last. Each of them
// holds it for a while, and so none seems to leak.
#pragma once

#include <vector>

#include "report/analyze/site_search.h"
#include "report/analyze/subject.h"

namespace seep {

// For each such buffer that keeps growing, the series that have held it, named by the last.
std::vector<Group> FindSharedBuffers(const Subject& subject, const Members& members);

}  // namespace seep
