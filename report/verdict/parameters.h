// The parameters of the verdict's estimators. docs/verdict.md has the same table.
#pragma once

#include <cstddef>

namespace seep {

inline constexpr double kMiB = 1 << 20;

// These say what is large enough, and sure enough.

// Growth must be this many standard errors of the sampling, and this many times the curve's own
// deepest fall. One-sided, p = 3e-5, which leaves room for testing hundreds of sites.
inline constexpr double kSigmas = 4;
// A change of less than this share of a whole is none.
inline constexpr double kNegligibleShare = 1. / 50;
// A site that gained this share of all that it holds has no working memory to speak of.
inline constexpr double kNearlyAll = 0.85;
// Growth that no stack accounts for matters from here on, if it is not negligible beside RSS.
inline constexpr double kSmallestWithoutStack = 2 * kMiB;
// So many threads, or mappings, weigh as much as the smallest leak.
inline constexpr double kFewestThreads = 10;
inline constexpr double kFewestMappings = 128;

// These are for the estimate of growth.

// The floor has the least value of each of this many windows.
inline constexpr size_t kWindows = 64;
// The share of the run that is start-up. It is also the shortest trend, unless that is
// kLongSeconds.
inline constexpr double kStartUpShare = 1. / 8;
inline constexpr double kLongSeconds = 600;
// A trend has at least this many separate gains.
inline constexpr size_t kFewestGains = 3;
// The next step, or the next fall, may come this many times later than the earlier ones did.
inline constexpr double kPatience = 2.25;
// Growth goes on while it keeps this share of its mean rate.
inline constexpr double kOngoingShare = 0.4;
// It is slowing down if each quarter of the run gains less than this share of the one before.
inline constexpr double kSlowingShare = 0.7;

// Growth that is too recent for a trend matters if it doubles the site, and is this large.
inline constexpr double kSmallestBurst = 16 * kMiB;

// These are for the estimate from the ages of blocks.

// The horizon is the age after which at most this share of the surviving bytes is still freed.
inline constexpr double kFreedBeyondHorizon = 1. / 20;
// Ages tell nothing if the horizon is more than this share of the run.
inline constexpr double kLongestHorizon = 1. / 3;
// Blocks outlive their kind if they are at most this share of it. More may well be a cache.
inline constexpr double kFewShare = 1. / 5;
// Blocks are of one kind if they have one stack, and mean sizes within this factor.
inline constexpr double kKindSizeRatio = 4;
// Memory follows the load while lifetimes and sizes stay within this factor of the earlier ones.
inline constexpr double kSameLoadRatio = 1.5;

// These are for other evidence, and for harmless causes.

// A scan proves a leak if it finds this share of a site's growth lost, in this many samples.
inline constexpr double kLostShare = 1. / 10;
inline constexpr double kFewestLostSamples = 8;
// A collection that leaves less than this share of a site has shown it to be garbage.
inline constexpr double kSurvivingShare = 1. / 4;
// A site replaces other memory if its gain and their loss differ by at most this share.
inline constexpr double kReplacingSlack = 1. / 4;
// A JVM takes this much for one purpose each time that its age grows by a factor of e, until it is
// kWarmSeconds old, and ever less after that.
inline constexpr double kWarmUpBytes = 24 * kMiB;
inline constexpr double kWarmSeconds = 120;

}  // namespace seep
