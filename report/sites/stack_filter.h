// Marks the stacks that --focus and --ignore hide.
#pragma once

#include <string>
#include <vector>

#include "report/timeline/attributed_profile.h"

namespace seep {

// Each pattern is an extended regular expression for any frame's function, file or module.
struct Filters {
  std::vector<std::string> focus;
  std::vector<std::string> ignore;
};

// Returns why the pattern is not a regular expression, or an empty string if it is one.
std::string CheckPattern(const std::string& pattern);

// Returns whether any of the patterns matches the text.
bool AnyMatches(const std::vector<std::string>& patterns, const std::string& text);

// Returns a sentence on the filters, or an empty string if there are none.
std::string DescribeFilters(const Filters& filters);

// Sets `is_filtered_out` for each series. Returns warnings about the patterns that match no frame.
std::vector<Warning> FilterStacks(const Filters& filters, AttributedProfile& attributed);

}  // namespace seep
