// Finds the files of seep's own installation.
#pragma once

#include <filesystem>

namespace seep {

// Returns the libseep.so that belongs to this program. Throws Error if it is missing.
std::filesystem::path FindLibrary();

}  // namespace seep
