// Sets the heap against the resident memory of the process.
#pragma once

#include "report/analyze/subject.h"
#include "report/model/verdict.h"

namespace seep {

// At the start of the run and at its end.
ResidentMemory SplitResidentMemory(const Subject& subject);

// The bytes by which resident memory keeps growing beyond the heap, or 0 unless it does so notably.
// The timeline must be long enough to judge.
double GrowthOutsideHeap(const Subject& subject);

}  // namespace seep
