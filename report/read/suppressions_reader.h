#pragma once

#include <string>
#include <vector>

#include "report/model/suppression.h"

namespace seep {

// One pattern a line; "#" begins a comment. Throws Error, which names the line.
std::vector<Suppression> ReadSuppressions(const std::string& path);

}  // namespace seep
