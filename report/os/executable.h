// Finds the program that a command names.
#pragma once

#include <filesystem>
#include <string>

namespace seep {

struct Executable {
  std::filesystem::path path;
  int error = 0;  // the errno that exec would give
};

// Searches PATH as the shell does.
Executable FindExecutable(const std::string& name);

}  // namespace seep
