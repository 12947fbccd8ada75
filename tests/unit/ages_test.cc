// Tests the verdict on blocks with lifetimes, under loads that make the curve mislead.
#include "report/analyze/strata.h"
#include "tests/support/verdict_fixture.h"

namespace seep::test {
namespace {

using Traffic = SyntheticProfile::Traffic;

struct Load {
  const char* name;
  Course course;  // about 1 on average
};

std::vector<Load> Loads() {
  return {{"level", [](double) { return 1; }},
          {"rising", [](double t) { return 0.08 + 1.85 * t; }},
          {"falling", [](double t) { return 1.8 - 1.6 * t; }},
          {"tide", [](double t) { return 0.83 + 0.73 * std::sin(4.6 * t); }},
          {"two days", [](double t) { return 1 - 0.8 * std::cos(12 * t); }},
          {"step", [](double t) { return t < 0.6 ? 0.4 : 1.9; }},
          {"exponential", [](double t) { return 0.157 * std::exp(3 * t); }},
          {"bursts", [](double t) { return std::fmod(t * 7.5, 1.0) < 0.4 ? 2.2 : 0.2; }}};
}

class AgesVerdict : public VerdictTest {
 protected:
  static Course Times(
      double mebibytes, const Course& course = [](double) { return 1; }) {
    return [=](double t) { return mebibytes * kMiB * course(t); };
  }
  static Course Lasting(double share) {
    return [=](double) { return share; };
  }
  // One block in `every` is never freed.
  Course Leaking(double every, double lifetime) {
    return [=, this](double) { return run_.Uniform(0, every) < 1 ? kForEver : lifetime; };
  }
  double Seconds() const { return GetParam() % 2 == 0 ? 8 : 1200; }
};

TEST_P(AgesVerdict, BlocksThatOutliveTheirKindLeakWhateverTheLoad) {
  for (const auto& [name, course] : Loads()) {
    Restart(Seconds(), 32 << 10);
    run_.AddTraffic({"open_session", "main"}, {{Times(800, course), Leaking(50, 0.04)}});
    ASSERT_THAT(Suspects(), ElementsAre("open_session")) << name;
    EXPECT_EQ(verdict_.conclusion, Conclusion::kLeak) << name;
    const double truth = run_.profile().series[0].At(SIZE_MAX).allocated.value / 50 / kMiB;
    EXPECT_NEAR(MebibytesOf(0), truth, 0.18 * truth) << name;  // four standard errors
    EXPECT_THAT(ReasonFor(verdict_.suspects[0]), HasSubstr("98% of its blocks are freed within"))
        << name;
  }
}

TEST_P(AgesVerdict, ALeaksLayersStayAndACachesErode) {
  for (const double lifetime : {kForEver, 0.3}) {
    Restart(Seconds(), 16 << 10);
    run_.AddTraffic({"keep", "main"}, {{Times(80), Lasting(lifetime)}});
    Decide();
    const Finding site{.series = {0}, .last_tick = run_.profile().ticks.size() - 1};
    const auto [seconds, layers] = BuildStrata(*attributed_, site);
    ASSERT_GE(layers.size(), 7);
    for (const auto& [from, to, bytes] : layers) {
      const double allocated = 80 * kMiB * (to - from) / Seconds();
      EXPECT_NEAR(std::ranges::max(bytes), allocated, 0.25 * allocated) << from;
      if (lifetime == kForEver) {
        EXPECT_NEAR(bytes.back(), std::ranges::max(bytes), 0.05 * allocated) << from;
      } else if (to < 0.6 * Seconds()) {
        EXPECT_EQ(bytes.back(), 0) << from;
      }
    }
  }
}

TEST_P(AgesVerdict, MemoryThatFollowsTheLoadIsCleared) {
  for (const auto& [name, course] : Loads()) {
    for (const bool is_fixed : {true, false}) {
      Restart(Seconds(), 64 << 10);
      const Course scattered = [&](double) {
        return std::exponential_distribution(50.0)(run_.random());
      };
      run_.AddTraffic({"open_session", "main"},
                      {{Times(800, course), is_fixed ? Lasting(0.05) : scattered}});
      EXPECT_EQ(Decide().conclusion, Conclusion::kNoLeak) << name << is_fixed;
    }
  }
}

TEST_P(AgesVerdict, AnIdleNightDoesNotClearALeakButLeavesItNoRate) {
  Restart(Seconds(), 32 << 10);
  run_.AddTraffic({"track", "main"},
                  {{[](double t) { return t < 0.4 ? 2000 * kMiB : 0; }, Leaking(50, 0.01)}});
  ASSERT_EQ(Decide().conclusion, Conclusion::kLeak);
  EXPECT_NEAR(MebibytesOf(0), 16, 3);
  EXPECT_EQ(verdict_.suspects[0].bytes_per_second, 0);
}

TEST_P(AgesVerdict, WhatIsClosedInTimeIsNoLeakThoughItSurvivesCollections) {
  Restart(Seconds());
  run_.AddTraffic({"java.util.zip.Deflater.<init>", "com.shop.Session.open"},
                  {{Times(100, Loads()[1].course), Lasting(0.35)}});
  for (Tick& tick : run_.profile().ticks) tick.collections = static_cast<uint64_t>(tick.seconds);
  EXPECT_EQ(Decide().conclusion, Conclusion::kUndecided);
}

TEST_P(AgesVerdict, AScanThatMissesEvenWorkingMemoryConvictsNothing) {
  Restart(Seconds());
  run_.AddTraffic({"enqueue", "main"}, {{Times(100, Loads()[1].course), Lasting(0.35)}});
  run_.LoseShareOfLast(1);
  EXPECT_EQ(Decide().conclusion, Conclusion::kUndecided);
}

TEST_P(AgesVerdict, AHeavyTailOfLifetimesIsNoLeak) {
  const Course log_normal = [&](double) {
    return std::lognormal_distribution(-7.0, 2.5)(run_.random());
  };
  const auto pareto = [&](double shape) -> Course {
    return [=, this](double) { return 1e-3 * std::pow(run_.Uniform(0, 1), -1 / shape); };
  };
  for (const Course& lifetime : {log_normal, pareto(0.5), pareto(0.8), pareto(1.2)}) {
    Restart(Seconds(), 64 << 10);
    run_.AddTraffic({"open_session", "main"}, {{Times(800), lifetime}});
    EXPECT_NE(Decide().conclusion, Conclusion::kLeak);
  }
}

TEST_P(AgesVerdict, ABacklogIsNotClearedThoughAllOfItIsFreed) {
  run_.AddTraffic({"enqueue", "main"}, {{Times(200), [](double t) { return 0.2 * t; }}});
  EXPECT_THAT(Suspects(), ElementsAre("enqueue"));
  EXPECT_EQ(verdict_.conclusion, Conclusion::kUndecided);
}

TEST_P(AgesVerdict, ACacheThatSharesItsStackWithPassingReadsOnlyGrows) {
  Restart(Seconds());
  run_.AddTraffic({"read_block", "main"}, {{Times(80), Leaking(2, 0)}});
  ASSERT_THAT(Suspects(), ElementsAre("read_block"));
  EXPECT_EQ(verdict_.conclusion, Conclusion::kUndecided) << "half of them are no few";

  Restart(Seconds());
  const Course misses = [](double t) { return std::exp(-2 * t); };
  run_.AddTraffic({"read_block", "main"},
                  {{Times(400), Lasting(0)}, {Times(60, misses), Lasting(kForEver)}});
  EXPECT_EQ(Decide().conclusion, Conclusion::kUndecided) << "its share falls as it fills";

  Restart(Seconds());
  run_.AddTraffic({"parse", "main"},
                  {{Times(300), Lasting(0), 16}, {Times(20), Lasting(kForEver), 1000}});
  EXPECT_EQ(Decide().conclusion, Conclusion::kUndecided) << "values are not of the kind of keys";

  Restart(Seconds());
  run_.AddTraffic({"rocksdb::BlockFetcher::ReadBlockContents()", "main"},
                  {{Times(300), Leaking(20, 0)}});
  EXPECT_EQ(Decide().conclusion, Conclusion::kUndecided);
  EXPECT_THAT(verdict_.suspects.at(0).remedy, HasSubstr("block cache"));
}

TEST_P(AgesVerdict, BlocksFromAnotherCallerAreAnotherKind) {
  run_.AddTraffic({"copy", "reply", "main"}, {{Times(300), Lasting(0)}});
  for (int path = 0; path < 40; ++path)
    run_.AddTraffic({"copy", Numbered("remember", path), "main"},
                    {{Times(0.3), Lasting(kForEver)}});
  EXPECT_EQ(Decide().conclusion, Conclusion::kUndecided);
  EXPECT_EQ(verdict_.suspects.size(), 1);
}

TEST_P(AgesVerdict, WhatWasKeptWhileLoadingIsNoLeak) {
  run_.AddTraffic({"parse", "main"},
                  {{Times(900, [](double t) { return t < 0.3 ? 1 : 0; }), Leaking(10, 0)}});
  run_.AddTraffic({"busy", "main"}, {{Times(200), Lasting(0)}});
  EXPECT_EQ(Decide().conclusion, Conclusion::kNoLeak);
}

TEST_P(AgesVerdict, ALeakThatBeginsLateIsFound) {
  Restart(30 * 86400, 64 << 10);
  const Course leaking = Leaking(20, 1e-6);
  run_.AddTraffic({"serve", "main"},
                  {{Times(2000), [&](double t) { return t > 0.8 ? leaking(t) : 1e-6; }}});
  EXPECT_EQ(Decide().conclusion, Conclusion::kLeak);
  EXPECT_NEAR(MebibytesOf(0), 20, 5);
  EXPECT_NEAR(verdict_.suspects[0].since_seconds / 86400, 24, 1.5);
}

TEST_P(AgesVerdict, BlocksThatAreAllFreedInTimeAreNotLostWhateverAScanSays) {
  run_.AddTraffic({"accept", "main"}, {{Times(400, Loads()[1].course), Lasting(0.05)}});
  run_.LoseShareOfLast(1);
  EXPECT_EQ(Decide().conclusion, Conclusion::kNoLeak);
}

INSTANTIATE_TEST_SUITE_P(Seeds, AgesVerdict, testing::Range(0U, 10U));

}  // namespace
}  // namespace seep::test
