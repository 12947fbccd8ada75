// Gives a line to memory that no hook saw, from the page faults that made it resident.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "report/timeline/attributed_profile.h"

namespace seep {

// Returns a sentence on the code that first touched the pages of these ranges, or nothing if too
// few of the sampled page faults lie in them.
std::optional<std::string> WhoTouched(const AttributedProfile& attributed,
                                      std::span<const Census::Range> ranges);

}  // namespace seep
