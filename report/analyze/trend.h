// Says what one curve does: leak, fill up, rise and fall, and so on.
#pragma once

#include <cstddef>

#include "report/analyze/curve.h"
#include "report/model/verdict.h"

namespace seep {

struct Trend {
  Shape shape = Shape::kStartUp;
  // For a curve that grows, or may.
  double growth = 0;
  size_t onset = 0;  // a moment
  bool is_late = false;
  bool in_steps = false;
  double bytes_per_second = 0;

  bool grows() const { return shape == Shape::kGrowing; }
};

bool IsLongEnoughToJudge(const Timeline& timeline);

// The timeline must be long enough to judge.
Trend Classify(const Timeline& timeline, const Curve& curve);

}  // namespace seep
