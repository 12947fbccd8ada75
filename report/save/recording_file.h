// Where the commands' results go.
#pragma once

#include <filesystem>
#include <string>

#include "report/os/descriptor.h"

namespace seep {

// Throws Error, which names it as `shown`, unless a recording can be written there. Changes
// nothing.
void CheckRecordingPath(const std::filesystem::path& path, const std::string& shown);

// Always a new file, since one that is there may be a link that another user has planted.
Descriptor CreateRecording(const std::filesystem::path& path);

// With %p and %n filled in.
std::filesystem::path ExpandName(const std::string& pattern, const std::string& program, int pid);

}  // namespace seep
