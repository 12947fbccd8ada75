// Reads one of seep's own recordings into a profile. docs/format.md describes the file.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>

#include "report/model/profile.h"
#include "report/read/input_file.h"
#include "report/read/recording/chunk_file.h"
#include "report/read/recording/recording_decoder.h"

namespace seep {

struct Recording {
  Profile profile;
  uint64_t whole_bytes = 0;  // where a further chunk would go
};

// Returns what is whole of a file that was cut off, with a warning. Throws Error if the file is
// foreign or damaged.
Recording ReadRecording(InputFile& input);
Recording ReadRecording(const std::filesystem::path& path);

// Follows a recording that is being written, and reads only what has been appended. Its functions
// throw Error.
class RecordingTail {
 public:
  // Takes the file that has the recording's name now. Call it before the others. Returns false if
  // it had to read from the start.
  bool CatchUp(const std::string& name, int descriptor);

  // Names that are given to its locations stay for the next time.
  Profile& definitions() { return decoder_.value().definitions(); }
  Profile Whole(bool is_being_written);

 private:
  void ReadOn(int descriptor);

  std::string name_;
  uint64_t inode_ = 0;
  ChunkFile file_;
  std::optional<RecordingDecoder> decoder_;
};

}  // namespace seep
