// Recognises the files of the C library and the system's library folders by their names. A profile
// may come from another machine, so these answer for every platform that seep supports.
#pragma once

#include <string_view>

namespace seep {

// Returns whether the file's name is that of libc itself, or of a library that was split off it.
bool IsLibcFile(std::string_view name);

// Returns whether the file's name is that of the dynamic loader.
bool IsLoaderFile(std::string_view name);

// Returns whether distributions install their libraries into this folder.
bool IsSystemLibraryFolder(std::string_view folder);

}  // namespace seep
