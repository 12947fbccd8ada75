// A suppression is a pattern for the frames of a leak that the user knows of.
#pragma once

#include <string>
#include <string_view>

namespace seep {

struct Suppression {
  // In the pattern, "*" matches any text, and "^" and "$" anchor it to the start and the end.
  std::string pattern;
  // Whether it matches anywhere, as LeakSanitizer's patterns do. Otherwise a match neither begins
  // nor ends within a word.
  bool is_substring = false;

  bool Matches(std::string_view text) const;
};

}  // namespace seep
