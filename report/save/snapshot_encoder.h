// Encodes a snapshot as a file in the format of a recording.
#pragma once

#include <string>

#include "report/model/profile.h"

namespace seep {

std::string EncodeSnapshot(const Profile& snapshot);

}  // namespace seep
