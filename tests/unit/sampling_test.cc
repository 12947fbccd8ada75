// The sampler's estimates are unbiased, and their errors are what they claim to be.
#include <gtest/gtest.h>

#include <cmath>

#include "interpose/collect/sampler.h"
#include "interpose/session/load_meter.h"
#include "interpose/sources/cpu/walk_budget.h"
#include "interpose/sources/heap/interval_controller.h"
#include "interpose/sources/heap/thinning.h"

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
  EXPECT_EQ(weight.amount, 12345);
  EXPECT_EQ(weight.count, format::kBlockScale);
  EXPECT_EQ(weight.variance, 0);
}

struct Population {
  uint64_t size;
  int count;
  uint32_t finest;
};

// Blocks of one size, between blocks that would alias with a fixed stride. The interval keeps
// changing, and the samples are thinned twice on the way.
Weight Estimate(uint64_t seed, const Population& population) {
  static LiveBlocks blocks;
  static SeriesTotals series_totals;
  static AgeTable ages;
  EXPECT_TRUE(series_totals.Cover(1));
  Sampler sampler;
  sampler.Seed(seed);
  sampler.Draw(population.finest);
  for (int i = 0, samples = 0; i < 2 * population.count; ++i) {
    if (i == population.count / 2 || i == population.count)
      Thin(blocks, series_totals, ages, sampler);
    const uint64_t bytes = i % 2 == 0 ? population.size : 64 - population.size % 64;
    if (bytes < sampler.countdown) {
      sampler.countdown -= bytes;
      continue;
    }
    EXPECT_TRUE(blocks.Insert(16 * (i + 1),
                              {.size = bytes, .series = i % 2U, .interval = sampler.interval}));
    series_totals.Add(i % 2, Weigh(bytes, sampler.interval), 0);
    sampler.Draw(population.finest << ++samples % 3);
  }
  Weight sum;
  series_totals.ForEachLive(
      [&](uint32_t series, const Totals& totals) { sum = series == 0 ? totals.live : sum; });
  blocks.Filter([](const Block& block) {
    series_totals.Subtract(block.series, Weigh(block.size, block.interval));
    return false;
  });
  EXPECT_EQ(series_totals.live_bytes(), 0);
  return sum;
}

TEST(Sampler, ACountdownThatIsCutShortFavoursNoSize) {
  constexpr int kBlocks = 400000;
  constexpr uint32_t kInterval = 1 << 20;
  for (const uint64_t size : {10'000, 100'000, 1'000'000}) {
    Sampler sampler;
    sampler.Seed(size);
    double samples = 0;
    sampler.Draw(kInterval, kInterval / 16);
    for (int block = 0; block < kBlocks; ++block) {
      ASSERT_LE(sampler.countdown, kInterval / 16);
      if (size < sampler.countdown) {
        sampler.countdown -= size;
        continue;
      }
      samples += sampler.HasMark(size) ? 1 : 0;
      sampler.Draw(kInterval, kInterval / 16);
    }
    const double expected = -kBlocks * std::expm1(-static_cast<double>(size) / kInterval);
    EXPECT_NEAR(samples, expected, 4 * std::sqrt(expected)) << size;
  }
}

TEST(Sampler, IntervalsCoverTheTruthNineteenTimesInTwenty) {
  constexpr int kRuns = 2000;
  for (const Population& population : {Population{16, 20000, 512},
                                       {1000, 2000, 2048},
                                       {16384, 400, 4096},
                                       {16 << 20, 400, 4 << 20}}) {
    const double truth = static_cast<double>(population.size) * population.count;
    int covered = 0;
    double bytes = 0;
    double blocks = 0;
    double variance = 0;
    for (int seed = 0; seed < kRuns; ++seed) {
      const Weight sum = Estimate(seed, population);
      covered += std::abs(static_cast<double>(sum.amount) - truth) <= 1.96 * std::sqrt(sum.variance)
                     ? 1
                     : 0;
      bytes += static_cast<double>(sum.amount);
      blocks += static_cast<double>(sum.count) / format::kBlockScale;
      variance += sum.variance;
    }
    std::cout << population.size << " bytes: " << 100.0 * covered / kRuns << "% covered\n";
    EXPECT_NEAR(covered, 0.95 * kRuns, 0.02 * kRuns) << population.size;
    EXPECT_NEAR(bytes, kRuns * truth, 4 * std::sqrt(variance)) << population.size;
    EXPECT_NEAR(blocks * static_cast<double>(population.size) / bytes, 1, 1e-3) << population.size;
  }
}

// The share of time that samples of a microsecond take, at a steady allocation rate.
double SteadyCost(IntervalController& controller, uint64_t& now, double bytes_per_second) {
  const uint64_t start = now;
  uint64_t spent = 0;
  for (; now < start + 10 * kSecond; spent += kMicrosecond) {
    now += static_cast<uint64_t>(controller.interval() / bytes_per_second * kSecond);
    controller.Account(now, now + kMicrosecond, 0);
    now += kMicrosecond;
  }
  return static_cast<double>(spent) / static_cast<double>(now - start);
}

TEST(IntervalController, IsFineWhileThatIsCheapAndBacksOffUnderLoad) {
  IntervalController controller;
  uint64_t now = 0;
  controller.SetLoad(1, true);
  EXPECT_NEAR(SteadyCost(controller, now, 1e10), 0.002, 0.0003);
  EXPECT_GT(controller.interval(), 1 << 20);
  controller.SetLoad(0.25, true);
  EXPECT_NEAR(SteadyCost(controller, now, 2e9), 0.0005, 0.0001);
  controller.SetLoad(0.1, false);
  SteadyCost(controller, now, 4e8);
  EXPECT_LT(controller.interval(), IntervalController::kFinest * 1.01);
}

TEST(WalkBudget, LeavesAThreadMostOfItsTimeHoweverSlowAWalkIs) {
  constexpr uint64_t kPeriod = kMillisecond;
  for (const uint64_t walk : {20 * kMicrosecond, 900 * kMicrosecond, 5 * kMillisecond, kSecond}) {
    WalkBudget budget;
    uint64_t walks = 0;
    uint64_t now = 0;
    for (uint64_t since_signal = kPeriod; now < 100 * kSecond; now += since_signal) {
      const bool may_walk = budget.Earn(since_signal);
      if (may_walk) budget.Spend(walk);
      walks += may_walk ? 1 : 0;
      since_signal = may_walk ? std::max(walk, kPeriod) : kPeriod;
    }
    const uint64_t expected = now / std::max(kPeriod, WalkBudget::kTimeForEachWalk * walk);
    EXPECT_NEAR(walks, expected, 0.12 * static_cast<double>(expected)) << walk;
  }
}

TEST(WalkBudget, ForgivesOneSlowWalk) {
  WalkBudget budget;
  budget.Spend(30 * kMillisecond);
  EXPECT_TRUE(budget.Earn(30 * kMillisecond));
}

TEST(LoadMeter, TellsAStarvedProcessFromOneThatWaits) {
  LoadMeter::Reading now;
  LoadMeter meter(now);
  const auto is_busy_after = [&](uint64_t cpu_millis, ContextSwitches switches) {
    now = {now.nanos + 100 * kMillisecond,
           now.cpu_nanos + cpu_millis * kMillisecond,
           {now.switches.waits + switches.waits, now.switches.preemptions + switches.preemptions}};
    meter.Update(now);
    return meter.IsBusy();
  };
  EXPECT_TRUE(is_busy_after(90, {.waits = 100}));
  EXPECT_FALSE(is_busy_after(10, {.waits = 100, .preemptions = 5}));
  EXPECT_FALSE(is_busy_after(4, {.waits = 1, .preemptions = 3}));
  EXPECT_TRUE(is_busy_after(20, {.waits = 5, .preemptions = 30}));
  EXPECT_TRUE(is_busy_after(5, {.preemptions = 1}));
  EXPECT_TRUE(is_busy_after(0, {})) << "it is throttled until the next period";
  EXPECT_FALSE(is_busy_after(0, {}));
}

TEST(IntervalController, CoarsensForALargeHeapUnlessItIsFixed) {
  IntervalController controller;
  controller.Account(0, 0, uint64_t{64} << 30);
  EXPECT_EQ(controller.interval(), 1 << 20);
  controller.Fix(100);
  controller.Account(0, kSecond, uint64_t{64} << 30);
  EXPECT_EQ(controller.interval(), 100);
}

}  // namespace
}  // namespace seep
