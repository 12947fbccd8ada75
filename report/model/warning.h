// A warning is something that the user should know about a report. Code and scripts go by its key,
// which docs/reference.md lists, and never by its text.
#pragma once

#include <string>

namespace seep {

struct Warning {
  std::string key;
  std::string text;
  std::string module;  // the path of the binary that it is about, if any

  bool operator==(const Warning&) const = default;
};

}  // namespace seep
