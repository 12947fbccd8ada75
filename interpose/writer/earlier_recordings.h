// Looks at the recordings that other processes have left, and moves one out of a new one's way.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "interpose/base/fixed_string.h"
#include "interpose/base/keep_going.h"
#include "interpose/format/records.h"

namespace seep {

// Sets the header's checksum, and writes it. Returns whether it could.
bool WriteSealedHeader(int file, format::FileHeader header);

// Returns the header, unless the file is no recording or is still being written.
std::optional<format::FileHeader> FinishedHeader(const char* path);

// Has the finished recording of a process that forked stand for the others of its run, which lie
// beside it under names from the pattern. Returns its state, which it also writes to the file.
uint32_t JoinStatesOfRun(const char* path, const format::FileHeader& header,
                         std::string_view pattern, KeepGoing keep_going);

// Gives the recording with this state a name that ends in .previous.seep, or else one with a time.
// It replaces no other.
void KeepAsPrevious(const Path& path, uint32_t state);

}  // namespace seep
