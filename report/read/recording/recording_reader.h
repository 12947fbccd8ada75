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

// A file that was cut off gives what is whole, and a warning. Throws Error if it is foreign or
// damaged.
Recording ReadRecording(InputFile& input);
Recording ReadRecording(const std::filesystem::path& path);

}  // namespace seep
