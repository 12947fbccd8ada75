// The tests that a rise of the floor must pass to be a leak. docs/verdict.md explains them.
#pragma once

#include <cstddef>

#include "report/analyze/curve.h"
#include "report/analyze/floor.h"
#include "report/analyze/line_fit.h"

namespace seep {

// The floor from one window to the end of the run.
class Rise {
 public:
  Rise(const Timeline& timeline, const Curve& curve, const Floor& floor, size_t from);

  // Large enough to matter, and more than sampling error.
  bool IsSignificant() const;
  // More than the curve's own ups and downs.
  bool IsAboveNoise() const;
  // Made of at least three separate gains, over an eighth of the run or more.
  bool IsSustained() const;
  // Not paused for longer than its own rhythm explains.
  bool IsOngoing() const;
  bool Doubles() const;  // each gain is twice the one before
  // Not slowing down towards a plateau.
  bool KeepsPace() const;

  // Short of a leak, but its ups and downs are too large to call it level.
  bool MayBeHiddenByNoise() const;
  // Too few teeth to be sure, but each trough lies as much above the one before.
  bool TroughsClimb() const;
  // Too few samples to be significant, but they keep coming, and none has been freed.
  bool MayBeHiddenBySampling() const;

  bool IsInSteps() const { return longest_pause_ >= 3; }
  double bytes() const { return bytes_; }
  size_t onset() const { return onset_; }

 private:
  double Gain(size_t from, size_t to) const { return floor_.level[to] - floor_.level[from]; }
  double GainError(size_t from, size_t to) const {
    return curve_.ChangeError(floor_.moments[from], floor_.moments[to]);
  }
  bool Matters() const;
  double Margin(size_t window) const;
  double OwnFluctuation() const;
  double LateStep() const;
  LineFit LineFrom(size_t window) const;

  const Timeline& timeline_;
  const Curve& curve_;
  const Floor& floor_;
  size_t from_;
  double bytes_;
  size_t onset_;              // the last window before it began
  size_t finish_;             // the first from which it gained no more
  size_t longest_pause_ = 0;  // between those two
};

}  // namespace seep
