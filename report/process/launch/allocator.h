// Finds the library that `seep run --allocator` names.
#pragma once

#include <filesystem>
#include <string>

namespace seep {

// Returns the library's path. `name` is jemalloc, tcmalloc, mimalloc or the path of a library.
// Throws Error if it is none of these, or is not installed.
std::filesystem::path FindAllocator(const std::string& name);

}  // namespace seep
