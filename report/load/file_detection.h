// Tells what a file is from its content, and reads it.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "report/model/profile.h"

namespace seep {

// One profile for each file, but the heap dumps of one process become one. `on_next` hears of each
// file before it is read. Throws Error.
std::vector<Profile> ReadFiles(const std::vector<std::string>& paths,
                               const std::function<void(const std::string& path)>& on_next = {});

}  // namespace seep
