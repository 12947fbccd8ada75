// Matches a name against a list of prefixes.
#pragma once

#include <algorithm>
#include <string_view>

namespace seep {

template <typename Prefixes>
bool StartsWithAny(std::string_view text, const Prefixes& prefixes) {
  return std::ranges::any_of(prefixes,
                             [text](std::string_view prefix) { return text.starts_with(prefix); });
}

}  // namespace seep
