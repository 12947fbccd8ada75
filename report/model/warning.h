// A warning is something that the user should know about a report. Code and scripts go by its key,
// which docs/reference.md lists, and never by its text.
#pragma once

#include <string>
#include <vector>

namespace seep {

struct Warning {
  std::string key;
  std::string text;
  std::string module;  // the path of the binary that it is about, if any

  bool operator==(const Warning&) const = default;
};

// Keeps one of equal warnings. Where many have the same key, it keeps the first and counts the
// rest.
void CountRepeats(std::vector<Warning>& warnings);

}  // namespace seep
