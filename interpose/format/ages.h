// The scales on which a recording keeps ages. Both are logarithmic, so the number of rows grows
// only with the logarithm of the run's length.
#pragma once

#include <bit>
#include <cstdint>

namespace seep::format {

// The clock of births counts in these steps. 32 bits of them last four years.
inline constexpr uint64_t kAgeStepNanos = 1'000'000'000 / 32;
inline constexpr double kAgeStepSeconds = kAgeStepNanos / 1e9;

// Numbers its buckets as a floating-point format numbers its values: small numbers have one each,
// and after that each doubling has 2^kBits.
template <int kBits, uint64_t kUnit = 1>
struct LogScale {
  static constexpr uint32_t BucketOf(uint64_t value) {
    value /= kUnit;
    const int shift = static_cast<int>(std::bit_width(value >> (kBits + 1)));
    return static_cast<uint32_t>((static_cast<uint64_t>(shift) << kBits) + (value >> shift));
  }
  static constexpr uint64_t StartOf(uint32_t bucket) {
    const uint32_t shift = bucket >> kBits == 0 ? 0 : (bucket >> kBits) - 1;
    return (uint64_t{bucket - (shift << kBits)} << shift) * kUnit;
  }
};

// A cohort is all that was allocated in one stretch of the run: an eighth of a second at first, and
// later 1/32 to 1/16 of the time since the start.
using CohortScale = LogScale<4, 4>;
inline constexpr uint32_t kCohortCount = CohortScale::BucketOf(UINT32_MAX) + 1;

// Lifetimes under 1/16 s are class 0. Longer ones have four classes for each doubling.
using LifetimeScale = LogScale<2, 2>;
inline constexpr uint32_t kLifetimeClassCount = LifetimeScale::BucketOf(UINT32_MAX) + 1;

// A row of ages is about one slot of one series.
constexpr uint32_t CohortSlot(uint32_t cohort) { return 2 * cohort; }
constexpr uint32_t LifetimeSlot(uint32_t lifetime_class) { return 2 * lifetime_class + 1; }
constexpr bool IsCohortSlot(uint64_t slot) { return slot % 2 == 0; }

}  // namespace seep::format
