// Looks at the recordings that other processes have left, and moves one out of a new one's way.
#pragma once

#include <cstdint>
#include <optional>

#include "interpose/base/fixed_string.h"
#include "interpose/format/records.h"

namespace seep {

// Returns the header, unless the file is no recording or is still being written.
std::optional<format::FileHeader> FinishedHeader(const char* path);

// Gives the recording with this state a name that ends in .previous.seep, or else one with a time.
// It replaces no other.
void KeepAsPrevious(const Path& path, uint32_t state);

}  // namespace seep
