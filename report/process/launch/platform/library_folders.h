// Lists the folders in which the loader looks for libraries.
#pragma once

#include <filesystem>
#include <vector>

namespace seep {

// Returns them in the order in which they are searched.
std::vector<std::filesystem::path> LibraryFolders();

}  // namespace seep
