// Encodes an inspection.
#pragma once

#include <string>

#include "report/model/inspection.h"

namespace seep {

std::string EncodeInspectionFields(const Inspection& source);

// Returns a chunk, which may follow a recording or a snapshot.
std::string EncodeInspection(const Inspection& inspection);

}  // namespace seep
