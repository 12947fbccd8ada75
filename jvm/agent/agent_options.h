// The options after -agentpath, in async-profiler's spelling.
#pragma once

#include <optional>
#include <string_view>

#include "interpose/base/fixed_string.h"

namespace seep::jvm {

// Returns them as control.h has a recording's options. If one is wrong, it says why on standard
// error, and returns nothing.
std::optional<Path> TranslateAgentOptions(std::string_view options);

}  // namespace seep::jvm
