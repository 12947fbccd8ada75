// What can be known about a command before it runs.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

namespace seep {

struct Executable {
  std::filesystem::path path;
  int error = 0;  // the errno that exec would give
};

// Searches PATH as the shell does.
Executable FindExecutable(const std::string& name);

// Why the loader will not preload libseep.so into this program, as a sentence.
std::optional<std::string> WhyNotPreloadable(const std::filesystem::path& path);

}  // namespace seep
