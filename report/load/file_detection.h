// Tells what a file is from its content, and reads it.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "report/model/profile.h"

namespace seep {

// Returns one profile for each file, except that the heap dumps of one process become one profile.
// `on_next` is called before each file is read. `events` says what collapsed stacks count. Throws
// Error.
std::vector<Profile> ReadFiles(const std::vector<std::string>& paths,
                               const std::function<void(const std::string& path)>& on_next = {},
                               std::optional<EventSet> events = {});

}  // namespace seep
