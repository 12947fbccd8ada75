// Reads a file of suppressions.
#pragma once

#include <string>
#include <vector>

#include "report/model/suppression.h"

namespace seep {

// The file has one pattern on each line, and "#" begins a comment. Throws Error, which names the
// line.
std::vector<Suppression> ReadSuppressions(const std::string& path);

}  // namespace seep
