// Tells from its file whether a program will load libseep.so.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

namespace seep {

// Returns a sentence on why the loader will not preload libseep.so into this program, if it will
// not.
std::optional<std::string> WhyNotPreloadable(const std::filesystem::path& path);

}  // namespace seep
