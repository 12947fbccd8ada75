// Encodes a snapshot as a file in the format of a recording. It also takes the samples that the
// tool has taken from outside, which have several ticks.
#pragma once

#include <string>

#include "report/model/profile.h"

namespace seep {

std::string EncodeSnapshot(const Profile& snapshot);

}  // namespace seep
