#pragma once

#include <string>

namespace seep {

// Something that the reader should know about a report. Code and scripts go by the key, which
// docs/reference.md lists, and never by the text.
struct Warning {
  std::string key;
  std::string text;
  std::string module;  // the path of the binary that it is about, if any

  bool operator==(const Warning&) const = default;
};

}  // namespace seep
