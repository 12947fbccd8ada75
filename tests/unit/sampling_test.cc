// The sampler's estimates are unbiased, and their errors are what they claim to be.
#include <gtest/gtest.h>

#include <cmath>

#include "interpose/core/pacer.h"
#include "interpose/core/sampler.h"

namespace seep {
namespace {

TEST(SamplingMath, AgreesWithLibm) {
  for (int step = -4000; step < 400; ++step) {
    const double x = std::pow(1.01, step);
    EXPECT_NEAR(NaturalLog(x), std::log(x), 1e-10) << x;
    EXPECT_NEAR(OneMinusExp(x) / -std::expm1(-x), 1, 1e-10) << x;
  }
}

TEST(SamplingMath, IntervalZeroWeighsABlockAsItself) {
  const Weight weight = Weigh(12345, 0);
  EXPECT_EQ(weight.bytes, 12345);
  EXPECT_EQ(weight.blocks, format::kBlockScale);
  EXPECT_EQ(weight.variance, 0);
}

// Blocks of one size, between blocks that would alias with a fixed stride. The interval keeps
// changing.
Weight Estimate(uint64_t seed, uint64_t size, int count) {
  Sampler sampler;
  sampler.Seed(seed);
  sampler.Draw(16384);
  Weight sum;
  uint32_t samples = 0;
  for (int i = 0; i < 2 * count; ++i) {
    const uint64_t bytes = i % 2 == 0 ? size : 64 - size % 64;
    if (bytes < sampler.countdown) {
      sampler.countdown -= bytes;
      continue;
    }
    const Weight weight = i % 2 == 0 ? Weigh(bytes, sampler.interval) : Weight{};
    sum = {sum.bytes + weight.bytes, sum.blocks + weight.blocks, sum.variance + weight.variance};
    sampler.Draw(4096 << ++samples % 4);
  }
  return sum;
}

TEST(Sampler, IntervalsCoverTheTruthNineteenTimesInTwenty) {
  constexpr int kRuns = 1000;
  for (const auto& [size, count] :
       {std::pair(48, 40000), std::pair(1000, 4000), std::pair(16384, 400)}) {
    const double truth = static_cast<double>(size) * count;
    int covered = 0;
    double bytes = 0;
    double blocks = 0;
    double variance = 0;
    for (int seed = 0; seed < kRuns; ++seed) {
      const Weight sum = Estimate(seed, size, count);
      covered += std::abs(static_cast<double>(sum.bytes) - truth) <= 1.96 * std::sqrt(sum.variance)
                     ? 1
                     : 0;
      bytes += static_cast<double>(sum.bytes);
      blocks += static_cast<double>(sum.blocks) / format::kBlockScale;
      variance += sum.variance;
    }
    EXPECT_NEAR(covered, 950, 28) << size;  // four standard deviations of a binomial
    EXPECT_NEAR(bytes, kRuns * truth, 4 * std::sqrt(variance)) << size;
    EXPECT_NEAR(blocks * size / bytes, 1, 1e-3) << size;
  }
}

// The share of time that samples of a microsecond take, at a steady allocation rate.
double SettledCost(Pacer& pacer, uint64_t& now, double bytes_per_second) {
  const uint64_t start = now;
  uint64_t spent = 0;
  for (; now < start + 10 * kSecond; spent += kMicrosecond) {
    now += static_cast<uint64_t>(pacer.interval() / bytes_per_second * kSecond);
    pacer.Account(now, now + kMicrosecond, 0);
    now += kMicrosecond;
  }
  return static_cast<double>(spent) / static_cast<double>(now - start);
}

TEST(Pacer, IsFineWhileThatIsCheapAndBacksOffUnderLoad) {
  Pacer pacer;
  uint64_t now = 0;
  pacer.SetLoad(1);
  EXPECT_NEAR(SettledCost(pacer, now, 1e10), 0.006, 0.0005);
  EXPECT_GT(pacer.interval(), 1 << 20);
  pacer.SetLoad(0.1);
  SettledCost(pacer, now, 4e8);
  EXPECT_LT(pacer.interval(), Pacer::kFinest * 1.01);
}

TEST(Pacer, CoarsensForALargeHeapUnlessItIsFixed) {
  Pacer pacer;
  pacer.Account(0, 0, uint64_t{64} << 30);
  EXPECT_EQ(pacer.interval(), 1 << 20);
  pacer.Fix(100);
  pacer.Account(0, kSecond, uint64_t{64} << 30);
  EXPECT_EQ(pacer.interval(), 100);
}

}  // namespace
}  // namespace seep
