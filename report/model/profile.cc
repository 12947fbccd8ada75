#include "report/model/profile.h"

#include <algorithm>
#include <cmath>

namespace seep {

double Amount::Error() const { return 1.96 * std::sqrt(std::max(variance, 0.0)); }

Series::Point Series::At(size_t tick) const {
  const auto after = std::ranges::upper_bound(points, tick, {}, &Point::tick);
  return after == points.begin() ? Point{} : after[-1];
}

}  // namespace seep
