// The steps that all kinds of finding share.
#pragma once

#include <vector>

#include "report/analyze/curve.h"
#include "report/analyze/trend.h"
#include "report/model/verdict.h"

namespace seep {

// A finding without its site.
Finding DescribeCourse(const Timeline& timeline, const Curve& curve, const Trend& trend);

// Puts it into the list for its shape.
void FileFinding(Finding finding, Verdict& verdict);

// Worst is what grew most, not what started largest, and only what is resident costs memory.
void RankSuspects(Verdict& verdict);

// From its findings and doubts.
void Conclude(Verdict& verdict);

constexpr bool Rises(Shape shape) { return shape == Shape::kGrowing || IsUndecided(shape); }

}  // namespace seep
