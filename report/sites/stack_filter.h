// Leaves out the stacks that the user does not want to see. That comes after the verdict, so it can
// take a finding away but never make one.
#pragma once

#include <string>
#include <vector>

#include "report/timeline/attributed_profile.h"

namespace seep {

// Extended regular expressions for any frame's function, file or module.
struct Filters {
  std::vector<std::string> focus;
  std::vector<std::string> ignore;
};

// Why it is no regular expression; empty if it is one.
std::string CheckPattern(const std::string& pattern);

// Returns whether any of the patterns matches the text.
bool AnyMatches(const std::vector<std::string>& patterns, const std::string& text);

// A sentence; empty without filters.
std::string DescribeFilters(const Filters& filters);

// Returns warnings of patterns that match no frame.
std::vector<Warning> FilterStacks(const Filters& filters, AttributedProfile& attributed);

}  // namespace seep
