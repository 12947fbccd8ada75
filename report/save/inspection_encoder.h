// Encodes an inspection as a chunk, which may follow a recording or a snapshot.
#pragma once

#include <string>

#include "report/model/inspection.h"

namespace seep {

std::string EncodeInspection(const Inspection& inspection);

}  // namespace seep
