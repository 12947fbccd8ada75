// A pattern for the frames of leaks that the user knows of.
#pragma once

#include <string>
#include <string_view>

namespace seep {

struct Suppression {
  // "*" is any text. "^" and "$" tie it to the start and the end.
  std::string pattern;
  // As LeakSanitizer has it. Otherwise a match neither begins nor ends within a word.
  bool is_substring = false;

  bool Matches(std::string_view text) const;
};

}  // namespace seep
