// Names, checks and creates the file of a recording.
#pragma once

#include <filesystem>
#include <string>

#include "report/os/descriptor.h"

namespace seep {

// Throws Error unless a recording can be written there. The message calls the file `shown`. Nothing
// is changed.
void CheckRecordingPath(const std::filesystem::path& path, const std::string& shown);

// Creates a new file in place of any old one, which might be a link that another user has planted.
Descriptor CreateRecording(const std::filesystem::path& path);

// Returns the pattern with %p and %n filled in.
std::filesystem::path ExpandName(const std::string& pattern, const std::string& program, int pid);

}  // namespace seep
