// The figures that several parts of the verdict share. docs/verdict.md explains them.
#pragma once

#include <cstddef>

namespace seep {

inline constexpr double kMiB = 1 << 20;

// One-sided p = 3e-5, which leaves room for testing hundreds of sites.
inline constexpr double kSigmas = 4;
// The first eighth of the run and the last window are not part of any rise.
inline constexpr double kShareInRise = 0.75;

// Of the sites that are large, but not growing.
inline constexpr size_t kMostListed = 8;

}  // namespace seep
