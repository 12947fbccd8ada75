// Sets the heap against the resident memory of the process.
#pragma once

#include <optional>
#include <string>

#include "report/analyze/subject.h"
#include "report/model/verdict.h"

namespace seep {

// At the start of the run and at its end.
ResidentMemory SplitResidentMemory(const Subject& subject);

// The bytes by which resident memory keeps growing beyond the heap, if it does so notably. The
// timeline must be long enough to judge.
std::optional<double> GrowthOutsideHeap(const Subject& subject);

}  // namespace seep
