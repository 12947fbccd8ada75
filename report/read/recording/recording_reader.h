// Reads one of seep's own recordings into a profile. docs/format.md describes the file.
#pragma once

#include <cstdint>
#include <filesystem>

#include "report/model/profile.h"
#include "report/read/input_file.h"

namespace seep {

struct Recording {
  Profile profile;
  uint64_t whole_bytes = 0;  // where a further chunk would go
};

// Returns what is whole of a file that was cut off, with a warning. Throws Error if the file is
// foreign or damaged.
Recording ReadRecording(InputFile& input);
Recording ReadRecording(const std::filesystem::path& path);

}  // namespace seep
