// Tells a leak from memory that a garbage collection would free, such as dropped direct buffers.
#pragma once

#include "report/analyze/subject.h"
#include "report/model/verdict.h"

namespace seep {

// For a finding that grows from `onset`, of a kind that collections can free. Changes its shape if
// one has shown it to be garbage, and otherwise notes what they have shown.
void WeighCollections(const Subject& subject, const Curve& curve, size_t onset, Finding& finding);

// Garbage grows too until it is collected, so only what has outlived a collection counts.
void WeighJavaObjects(const Subject& subject, const Curve& curve, size_t onset, Finding& finding);

// What it held at the very last tick, after any shutting down.
double BytesAtExit(const Subject& subject, const Finding& finding);

}  // namespace seep
