// Judges a curve that has too few moments for windows and floors: a handful of heap dumps.
#pragma once

#include "report/analyze/trend.h"

namespace seep {

Trend ClassifySparse(const Timeline& timeline, const Curve& curve);

}  // namespace seep
