// The tool's part in keeping evidence. interpose/format/retention.h has the rules.
#pragma once

#include <filesystem>
#include <optional>

namespace seep {

// Notes a verdict in the header of a finished recording, where a restarted service can see it. A
// failure is ignored, since the recording is then only ranked by its growth.
void NoteVerdict(const std::filesystem::path& path, bool has_suspect);

// Returns whether the file is a recording that ended in a kill, or has or may have a suspect.
bool MayBeEvidence(const std::filesystem::path& path);

// Moves the file out of a new recording's way, and returns its new name. Throws Error.
std::filesystem::path KeepAsPrevious(const std::filesystem::path& path);

}  // namespace seep
