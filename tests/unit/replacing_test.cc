// Tests the verdict on sites that gain only what others lose, and on leaks beside them.
#include "tests/support/verdict_fixture.h"

namespace seep::test {
namespace {

class ReplacingVerdict : public VerdictTest {
 protected:
  // A cache that is full at `loaded`. Updates begin `overlap` earlier, and replace a fifth of it.
  void LoadAndReplace(double loaded, double overlap, const std::string& updater) {
    const Course updated = Ramp(200, std::max(0.0, loaded - overlap));
    const Course whole = Cache(1000, loaded);
    const double freed_while_loading = overlap > 0 ? updated(1) - updated(0) : 0;
    run_.Add(
        {"make_entry", "load", "main"},
        [=](double t) { return whole(t) - std::max(0.0, updated(t)); }, freed_while_loading);
    run_.Add({updater, "update", "main"}, updated);
  }
};

TEST_P(ReplacingVerdict, EntriesThatReplaceLoadedOnesAreNoLeak) {
  run_.Add({"make_entry", "load", "main"}, [](double t) { return 50 * kMiB * (1 - 0.8 * t); });
  run_.Add({"make_entry", "update", "main"}, Ramp(40));
  EXPECT_THAT(Suspects(), IsEmpty());
}

TEST_P(ReplacingVerdict, ReplacingIsNoLeakHoweverLongTheLoadingTook) {
  for (int percent = 5; percent <= 70; percent += 5) {
    for (const double overlap : {0.0, 0.1}) {
      for (const char* updater : {"make_entry", "make_update"}) {
        Restart(8);
        LoadAndReplace(percent / 100.0, overlap, updater);
        EXPECT_THAT(Suspects(), IsEmpty()) << percent << " " << overlap << " " << updater;
      }
    }
  }
}

TEST_P(ReplacingVerdict, ALeakBesideReplacingIsTheOnlySuspect) {
  for (const double loaded : {0.1, 0.3, 0.52}) {
    for (const double leaked : {16, 120, 600}) {
      for (const char* updater : {"make_entry", "make_update"}) {
        Restart(8);
        LoadAndReplace(loaded, 0, updater);
        run_.Add({"leaky", "main"}, Ramp(leaked));
        EXPECT_THAT(Suspects(), ElementsAre("leaky")) << loaded << " " << leaked << " " << updater;
      }
    }
  }
}

TEST_P(ReplacingVerdict, ReplacingShowsBesideLargeTeethAndThroughSeveralSites) {
  LoadAndReplace(0.3, 0, "make_update");
  run_.Add({"batch", "main"}, [](double t) { return 300 * kMiB * std::fmod(t * 4.9, 1.0); });
  EXPECT_THAT(Suspects(), IsEmpty());
  Restart(8);
  run_.Add({"load", "main"}, [](double t) { return 300 * kMiB * (1 - 0.7 * t); });
  run_.Add({"update", "main"}, Ramp(150));
  run_.Add({"merge", "main"}, Ramp(45));
  run_.Add({"repair", "main"}, Ramp(15));
  EXPECT_THAT(Suspects(), IsEmpty());
}

TEST_P(ReplacingVerdict, ReplacingAtRandomIsNotLeftUndecided) {
  const auto kept = [](double t) { return std::exp(-3 * std::max(0.0, t - 0.33)); };
  run_.Add({"load", "main"}, [&](double t) { return Cache(80, 0.33)(t) * kept(t); });
  run_.Add({"update", "main"}, [&](double t) { return 80 * kMiB * (1 - kept(t)); });
  EXPECT_EQ(Decide().conclusion, Conclusion::kNoLeak);
}

TEST_P(ReplacingVerdict, ASiteWhoseShareOfAFullQueueRisesIsNoLeak) {
  // The queue holds the last 0.375 of the run, in which the share of "new" is the time.
  const auto newer = [](double t) {
    return 120 * kMiB * (t * t - std::pow(std::max(0.0, t - 0.375), 2));
  };
  run_.Add({"old", "main"}, [&](double t) { return Cache(90, 0.375)(t) - newer(t); });
  run_.Add({"new", "main"}, newer);
  EXPECT_THAT(Suspects(), IsEmpty());
}

TEST_P(ReplacingVerdict, ALevelHeapIsJudgedUntilItIsTornDown) {
  run_.profile().process.ending = seep::Process::Ending::kExited;
  const auto until_exit = [](const Course& course) {
    return [=](double t) { return t < 0.98 ? course(t) : 0; };
  };
  const Course updated = Ramp(200, 0.7);
  run_.Add({"load", "main"},
           until_exit([&](double t) { return Cache(500, 0.7)(t) - std::max(0.0, updated(t)); }));
  run_.Add({"update", "main"}, until_exit(updated));
  EXPECT_EQ(Decide().conclusion, Conclusion::kNoLeak);
  EXPECT_GT(attributed_->curves.timeline().seconds[attributed_->curves.timeline().shutdown],
            0.9 * 8);
}

// Loading is a burst, during which the interval rises.
TEST_P(ReplacingVerdict, ACoarselySampledLoadStillExplainsItsReplacement) {
  int alarms = 0;
  int misses = 0;
  for (unsigned round = 0; round < 40; ++round) {
    for (const double lost : {55, 12}) {
      run_ = SyntheticProfile(100 * GetParam() + round, 8, 16384);
      run_.Add({"update", "main"}, Ramp(55));
      run_.set_interval(800 << 10);
      run_.Add({"load", "main"}, [=](double t) { return (100 - lost * t) * kMiB; });
      const bool is_suspect = !Suspects().empty();
      alarms += lost == 55 && is_suspect ? 1 : 0;
      misses += lost == 12 && !is_suspect ? 1 : 0;
    }
  }
  EXPECT_LE(alarms, 1);
  EXPECT_LE(misses, 1);
}

TEST_P(ReplacingVerdict, ASiteThatGainsTwiceWhatIsLostLeaks) {
  int misses = 0;
  for (unsigned round = 0; round < 20; ++round) {
    run_ = SyntheticProfile(100 * GetParam() + round, 8, 16384);
    run_.Add({"update", "main"}, Ramp(110));
    run_.set_interval(500 << 10);
    run_.Add({"load", "main"}, [](double t) { return (80 - 55 * t) * kMiB; });
    misses += Suspects().empty() ? 1 : 0;
  }
  EXPECT_LE(misses, 1);
}

TEST_P(ReplacingVerdict, ALeakIsNotExcusedByABatchThatDrainsAsFast) {
  for (const double top : {0.5, 0.6, 0.7}) {
    Restart(8);
    run_.Add({"leaky", "main"}, Ramp(100));
    run_.Add({"batch", "main"},
             [=](double t) { return 100 * kMiB * (t < top ? t / top : 1 - (t - top)); });
    EXPECT_THAT(Suspects(), ElementsAre("leaky")) << top;
  }
}

TEST_P(ReplacingVerdict, TurnoverAfterAnAttachIsJudgedByWhatTheAllocatorReallySaid) {
  run_.Add({"make_entry", "main"}, Ramp(40));
  Profile& profile = run_.profile();
  profile.process.began_late = true;
  for (const double seconds : {0, 2, 4, 8}) {
    Census& census = profile.censuses.emplace_back();
    census.seconds = seconds;
    census.resident = census.held[Census::kAllocator] = census.first_pool = 200 * kMiB;
    census.heap_sampled = 5 * kMiB * seconds;
    census.heap_counted = census.first_counted = 190 * kMiB;
  }
  profile.censuses.back().heap_counted = 210 * kMiB;
  profile.censuses.back().count_is_carried = true;
  // Nothing accounts for the memory from before until the process has been inspected.
  EXPECT_NE(Decide().conclusion, Conclusion::kNoLeak);
  profile.inspection.emplace().memory.parts[Breakdown::kMallocLive] = 200 << 20;
  EXPECT_EQ(Decide().conclusion, Conclusion::kNoLeak);
  profile.censuses.back().count_is_carried = false;
  EXPECT_NE(Decide().conclusion, Conclusion::kNoLeak);
}

TEST_P(ReplacingVerdict, AHeapThatFilledAfterAnAttachAndThenStayedLevelConvictsNoSite) {
  run_.Add({"make_entry", "main"}, Ramp(40));
  Profile& profile = run_.profile();
  profile.process.began_late = true;
  for (int second = 0; second <= 8; ++second) {
    Census& census = profile.censuses.emplace_back();
    census.seconds = second;
    census.first_pool = 200 * kMiB;
    census.resident = census.held[Census::kAllocator] = (200 + 12 * std::min(second, 4)) * kMiB;
    census.heap_sampled = 5 * kMiB * second;
  }
  EXPECT_THAT(Suspects(), IsEmpty());
  EXPECT_THAT(Names(verdict_.undecided), Contains("make_entry"));
}

TEST_P(ReplacingVerdict, NewEntriesThatAreRoundedUpMoreAreNoUnseenLeak) {
  for (const double unseen : {10, 60}) {
    Restart(8);
    run_.Add({"load", "main"}, [](double t) { return 100 * kMiB * (1 - 0.9 * t); });
    run_.Add({"update", "main"}, Ramp(90));
    for (int step = 0; step <= 16; ++step) {
      Census& census = run_.profile().censuses.emplace_back();
      census.seconds = step / 2.0;
      census.heap_sampled = 100 * kMiB;
      census.heap_counted = census.resident = census.held[Census::kAllocator] =
          (100 + unseen * step / 16) * kMiB;
    }
    EXPECT_EQ(Decide().conclusion, Conclusion::kUndecided);
    EXPECT_EQ(verdict_.suspects.size(), unseen == 10 ? 0 : 1);
  }
}

INSTANTIATE_TEST_SUITE_P(Seeds, ReplacingVerdict, testing::Range(0U, 10U));

}  // namespace
}  // namespace seep::test
