// Tests which stacks make a site, what the site is called, and the conclusion on the whole run.
#include "report/compare/compare.h"
#include "report/verdict/assessment.h"
#include "report/write/wording/wording.h"
#include "tests/support/verdict_fixture.h"

namespace seep::test {
namespace {

TEST_P(VerdictTest, RanksSeveralLeaksAndGivesSizeAndRate) {
  run_.Add({"small", "main"}, Ramp(8));
  run_.Add({"large", "main"}, Ramp(80));
  run_.Add({"late", "main"}, Ramp(30, 0.5));
  run_.Add({"cache", "main"}, Cache(200), 400 * kMiB);
  ASSERT_THAT(Suspects(), ElementsAre("large", "late", "small"));
  EXPECT_NEAR(MebibytesOf(0), 80, 4);
  EXPECT_NEAR(verdict_.suspects[0].bytes_per_second / kMiB, 10, 0.6);
  EXPECT_NEAR(verdict_.suspects[1].bytes_per_second / kMiB, 7.5, 0.8);
  EXPECT_NEAR(verdict_.suspects[1].since_seconds, 4, 0.5);
  ASSERT_THAT(Names(verdict_.steady), ElementsAre("cache"));
  EXPECT_EQ(verdict_.steady[0].trend, Trend::kLevelled);
}

TEST_P(VerdictTest, MergesManyPathsToOneFunction) {
  for (int path = 0; path < 300; ++path) {
    run_.Add({"remember", Numbered("handler", path), "main"}, Ramp(0.1));
  }
  ASSERT_THAT(Suspects(), ElementsAre("remember"));
  EXPECT_NEAR(MebibytesOf(0), 30, 3);
}

TEST_P(VerdictTest, MergesPathsThatEachLeakEnoughAlone) {
  for (int path = 0; path < 20; ++path) {
    run_.Add({"remember", Numbered("handler", path), "main"}, Ramp(2));
  }
  ASSERT_THAT(Suspects(), ElementsAre("remember"));
  EXPECT_NEAR(MebibytesOf(0), 40, 3);
}

TEST_P(VerdictTest, MergesPathsThatTakeTurns) {
  for (int path = 0; path < 10; ++path) {
    run_.Add({"remember", Numbered("phase", path), "main"},
             [path](double t) { return 4 * kMiB * std::clamp(10 * t - path, 0.0, 1.0); });
  }
  ASSERT_THAT(Suspects(), ElementsAre("remember"));
  EXPECT_THAT(verdict_.suspects[0].series, testing::SizeIs(10));
  EXPECT_NEAR(MebibytesOf(0), 40, 3);
}

TEST_P(VerdictTest, NamesManySmallLeaksByTheirCommonCaller) {
  for (int site = 0; site < 200; ++site) {
    run_.Add({Numbered("part", site), "build_session", "serve", "main"}, Ramp(0.15));
  }
  run_.Add({"table", "main"}, Cache(50, 0.01));
  ASSERT_THAT(Suspects(), ElementsAre("build_session"));
  EXPECT_NEAR(MebibytesOf(0), 30, 3);
}

TEST_P(VerdictTest, SplitsAWrapperThatServesALeakAndACache) {
  run_.Add({"grab", "take", "leaky", "main"}, Ramp(20));
  run_.Add({"grab", "take", "cache", "main"}, Cache(100), 300 * kMiB);
  ASSERT_THAT(Suspects(), ElementsAre("leaky"));
  EXPECT_NEAR(MebibytesOf(0), 20, 2);
  EXPECT_THAT(Names(verdict_.steady), ElementsAre("cache"));
}

TEST_P(VerdictTest, SplitsAWrapperThatServesALeakAndChurn) {
  run_.Add({"grab", "leaky", "main"}, Ramp(20));
  run_.Add({"grab", "request", "main"}, Cache(0.05), 500 * kMiB);
  EXPECT_THAT(Suspects(), ElementsAre("leaky"));
}

TEST_P(VerdictTest, FindsASmallLeakBehindAWrapperWithLargeTeeth) {
  run_.Add({"grab", "leaky", "main"}, Ramp(6));
  run_.Add({"grab", "batch", "main"},
           [](double t) { return 200 * kMiB * std::fmod(t * 4.9, 1.0); });
  ASSERT_THAT(Suspects(), ElementsAre("leaky"));
  EXPECT_NEAR(MebibytesOf(0), 6, 1.2);
}

TEST_P(VerdictTest, SplitsAWrapperAndMergesThePathsBehindIt) {
  for (int path = 0; path < 100; ++path) {
    run_.Add({"grab", "leaky", Numbered("handler", path), "main"}, Ramp(0.2));
  }
  for (int path = 0; path < 100; ++path) {
    run_.Add({"grab", "cache", Numbered("handler", path), "main"}, Cache(0.5), kMiB);
  }
  ASSERT_THAT(Suspects(), ElementsAre("leaky"));
  EXPECT_NEAR(MebibytesOf(0), 20, 2);
}

TEST_P(VerdictTest, TellsTwoLeaksBehindAnAllocatorApart) {
  run_.Add({"pool_alloc", "first", "main"}, Ramp(30));
  run_.Add({"pool_alloc", "second", "main"}, Ramp(10));
  EXPECT_THAT(Suspects(), ElementsAre("first", "second"));
}

TEST_P(VerdictTest, KeepsTheSmallPartsOfALeakWithIt) {
  const std::string library = "/usr/lib/libdb.so!";
  run_.Add({library + "copy_text", "prepare", "main"}, Ramp(30));
  run_.Add({library + "fill_cache", "prepare", "main"}, Cache(20));
  for (int part = 0; part < 8; ++part)
    run_.Add({library + Numbered("part", part), "prepare", "main"}, Ramp(0.1));
  for (int part = 0; part < 8; ++part)
    run_.Add({Numbered("helper", part), "prepare", "main"}, Ramp(0.1));
  ASSERT_THAT(Suspects(), ElementsAre("prepare"));
  EXPECT_NEAR(MebibytesOf(0), 31.6, 2.5);
}

TEST_P(VerdictTest, ACacheSpreadOverManyPathsIsNoLeak) {
  for (int path = 0; path < 300; ++path) {
    run_.Add({"insert", Numbered("handler", path), "main"}, Cache(0.2), kMiB);
  }
  for (int site = 0; site < 300; ++site) {
    run_.Add({Numbered("part", site), "main"}, Cache(0.2), kMiB);
  }
  EXPECT_THAT(Suspects(), IsEmpty());
}

TEST_P(VerdictTest, ALeakOfFewSamplesDoesNotClearTheProcess) {
  Restart(8, kMiB);
  run_.Add({"leaky", "main"}, Ramp(14));
  StayBusy();
  EXPECT_NE(Decide().conclusion, Conclusion::kNoLeak);
  EXPECT_EQ(verdict_.smallest_leak, 16 * kMiB);
}

TEST_P(VerdictTest, ARarePathIntoACacheIsNoLeakButALeakBesideItIs) {
  for (unsigned round = 0; round < 25; ++round) {
    run_ = SyntheticProfile(100 * GetParam() + round, 2, 16384);
    run_.Add({"remember", "often", "main"}, Cache(30, 0.6), 20 * kMiB);
    run_.Add({"remember", "seldom", "main"}, Cache(1.6, 0.6), 20 * kMiB * 1.6 / 30);
    EXPECT_THAT(Suspects(), IsEmpty()) << round;
  }
  run_.Add({"remember", "forgetful", "main"}, Ramp(4));
  EXPECT_THAT(Suspects(), ElementsAre("forgetful"));
}

TEST_P(VerdictTest, AChunkThatAnotherCallerHappenedToNeedCountsWithTheLeak) {
  Restart(60, 0);
  const auto chunks = [](const std::vector<double>& times) {
    return [=](double t) {
      return 4 * kMiB *
             static_cast<double>(std::ranges::count_if(times, [t](double at) { return at < t; }));
    };
  };
  run_.Add({"pool_alloc", "make_entry", "main"}, chunks({0.15, 0.3, 0.45, 0.75, 0.9}));
  run_.Add({"pool_alloc", "copy_key", "main"}, chunks({0.6}));
  run_.Add({"pool_alloc", "load_tables", "main"}, chunks({0.01}));
  for (Series& series : run_.profile().series) {
    for (Series::Point& point : series.points)
      point.allocated.count = point.live.count = point.live.value / (4 * kMiB);
  }
  ASSERT_THAT(Suspects(), ElementsAre("make_entry"));
  EXPECT_NEAR(MebibytesOf(0), 24, 0.1);
}

TEST_P(VerdictTest, WhatWasLostAtStartUpDoesNotConvictACacheOfTheSameSite) {
  run_.Add({"fill", "serve", "main"}, Ramp(20));
  run_.Add({"fill", "load", "main"}, [](double) { return 48 * kMiB; });
  run_.LoseShareOfLast(1);
  EXPECT_EQ(Decide().conclusion, Conclusion::kUndecided);
  const AttributedProfile attributed(run_.profile(), {});
  EXPECT_EQ(Assess(attributed, {0, 1}).loss.bytes, 0);
}

TEST_P(VerdictTest, ASmallLeakDoesNotHideInTheErrorOfALargeReplacement) {
  Restart(8, 512 << 10);
  run_.Add({"entry", "load", "main"},
           [](double t) { return Cache(1000, 0.1)(t) - 200 * kMiB * t; });
  run_.set_interval(16 << 10);
  run_.Add({"entry", "update", "main"}, Ramp(200));
  run_.Add({"leaky", "main"}, Ramp(16));
  EXPECT_THAT(Suspects(), ElementsAre("leaky"));
}

TEST_P(VerdictTest, FindsASmallLeakBesideAHugeHeap) {
  run_.Add({"index", "main"}, Cache(1024, 0.05), 1024 * kMiB);
  run_.Add({"leaky", "main"}, Ramp(4));
  EXPECT_THAT(Suspects(), ElementsAre("leaky"));
}

TEST_P(VerdictTest, WhatMattersDependsOnTheHeap) {
  Restart(8, 0);
  run_.Add({"drip", "main"}, Ramp(0.5));
  EXPECT_THAT(Suspects(), ElementsAre("drip"));
  run_.Add({"table", "main"}, Cache(50));
  EXPECT_EQ(Decide().conclusion, Conclusion::kNoLeak);
}

TEST_P(VerdictTest, ALeakDoesNotLevelOffBecauseTheLoadEnded) {
  run_.Add({"leaky", "main"}, Cache(40, 0.78));
  EXPECT_THAT(Suspects(), ElementsAre("leaky"));
  StayBusy();
  EXPECT_THAT(Suspects(), IsEmpty());
}

TEST_P(VerdictTest, WhatIsFreedAtShutdownStillLeaked) {
  run_.profile().process.ending = seep::Process::Ending::kExited;
  run_.Add({"leaky", "main"},
           [](double t) { return 40 * kMiB * (t < 0.93 ? t / 0.93 : (0.98 - t) / 0.05); });
  ASSERT_THAT(Suspects(), ElementsAre("leaky"));
  EXPECT_NEAR(MebibytesOf(0), 40, 3);
}

TEST_P(VerdictTest, ALeakIsNotSizedByAPassingCopyOfItself) {
  run_.profile().process.ending = seep::Process::Ending::kExited;
  const std::vector<Tick>& ticks = run_.profile().ticks;
  const double copying = ticks[ticks.size() - 4 - GetParam()].seconds / ticks.back().seconds;
  run_.Add({"leaky", "main"},
           [=](double t) { return t == 1 ? 0 : 40 * kMiB * t * (t == copying ? 2 : 1); });
  ASSERT_THAT(Suspects(), ElementsAre("leaky"));
  EXPECT_NEAR(MebibytesOf(0), 40, 3);
}

TEST_P(VerdictTest, ABlockInPassingJustBeforeTheExitIsNoPartOfTheLeak) {
  Restart(8, 0);
  run_.profile().process.ending = seep::Process::Ending::kExited;
  const std::vector<Tick>& ticks = run_.profile().ticks;
  const double passing = ticks[ticks.size() - 2].seconds / ticks.back().seconds;
  run_.Add({"leaky", "main"}, [=](double t) { return kMiB * (t == passing ? 40.2 : 40 * t); });
  ASSERT_THAT(Suspects(), ElementsAre("leaky"));
  EXPECT_EQ(MebibytesOf(0), 40);
}

TEST_P(VerdictTest, FindsALeakInTheLastDaysOfAMonth) {
  Restart(30 * 86400);
  run_.Add({"leaky", "main"}, Ramp(500, 0.92));
  StayBusy();
  EXPECT_THAT(Suspects(), ElementsAre("leaky"));
}

TEST_P(VerdictTest, ABurstAtTheEndIsUndecidedRatherThanInnocent) {
  run_.Add({"burst", "main"}, Ramp(500, 0.98));
  EXPECT_EQ(Decide().conclusion, Conclusion::kUndecided);
  EXPECT_THAT(Names(verdict_.undecided), ElementsAre("burst"));
}

TEST_P(VerdictTest, ThreeTroughsThatClimbDoNotClearASite) {
  const auto teeth = [](double t) { return 16 * kMiB * (1 - std::cos(t * 24)); };
  run_.Add({"serve", "main"}, [&](double t) { return teeth(t) + 36 * kMiB * t; });
  EXPECT_NE(Decide().conclusion, Conclusion::kNoLeak);
  Restart(8);
  run_.Add({"serve", "main"}, teeth);
  EXPECT_EQ(Decide().conclusion, Conclusion::kNoLeak);
}

TEST_P(VerdictTest, AShortRunHasNoVerdict) {
  Restart(0.7);
  run_.Add({"leaky", "main"}, Ramp(40));
  EXPECT_EQ(Decide().conclusion, Conclusion::kTooShort);
}

TEST_P(VerdictTest, GrowthOutsideTheHeapIsNotCalledNoLeak) {
  StayBusy();
  for (Tick& tick : run_.profile().ticks) {
    tick.resident_bytes += static_cast<uint64_t>(5 * kMiB * tick.seconds);
  }
  EXPECT_EQ(Decide().conclusion, Conclusion::kUndecided);
  EXPECT_THAT(TextsOf(verdict_.warnings), Contains(HasSubstr("outside the blocks from malloc")));
  run_.Add({"small", "main"}, Ramp(4));
  EXPECT_THAT(Suspects(), ElementsAre("small"));
  EXPECT_THAT(TextsOf(verdict_.warnings), Contains(HasSubstr("outside the blocks from malloc")));
}

TEST_P(VerdictTest, NamesTheApplicationRatherThanItsLibraries) {
  run_.Add({"std::vector<int>::push_back(int)", "xmalloc", "/usr/lib/libxml2.so.2!xmlNewNode",
            "parse_order", "main"},
           Ramp(30));
  run_.Add({"/tmp/librocksdbjni1.so!rocksdb::NewIterator()", "org.rocksdb.RocksDB.newIterator",
            "com.acme.db.Store.scan", "com.shop.Orders.list"},
           Ramp(10));
  EXPECT_THAT(Suspects(), ElementsAre("parse_order", "com.acme.db.Store.scan"));
  EXPECT_THAT(verdict_.suspects[1].remedy, HasSubstr("RocksDB"));
  for (const char* own : {"com.shop", "com.shop.*", "com/shop/"}) {
    EXPECT_THAT(Suspects({own}), Contains("com.shop.Orders.list")) << own;
  }
  EXPECT_THAT(Suspects({"com.sho"}), Contains("com.acme.db.Store.scan"));
  EXPECT_THAT(TextsOf(verdict_.warnings), Contains(HasSubstr("--package com.sho has no effect")));
}

TEST_P(VerdictTest, NamesAServersJavaFrameRatherThanWhatTheJdkCalls) {
  run_.Add(
      {"/usr/lib/libz.so.1!inflateInit2_", "java.util.zip.Inflater.init", "org.apache.Jar.open"},
      Ramp(20));
  for (Tick& tick : run_.profile().ticks) tick.collections = static_cast<uint64_t>(tick.seconds);
  EXPECT_THAT(Suspects(), ElementsAre("org.apache.Jar.open"));
}

TEST_P(VerdictTest, TheJvmWarmsUpButNotForEver) {
  const std::vector<std::string> compiler = {"/jdk/lib/server/libjvm.so!Arena::grow()",
                                             "/jdk/lib/server/libjvm.so!Compile::Compile()"};
  run_.Add(compiler, Ramp(20));
  EXPECT_THAT(Suspects(), IsEmpty());
  ASSERT_THAT(Names(verdict_.steady), ElementsAre("JVM: JIT compiler"));
  EXPECT_EQ(verdict_.steady[0].explanation.cause, Cause::kWarmUp);
  Restart(7200);
  run_.Add(compiler, Ramp(20));
  EXPECT_THAT(Suspects(), ElementsAre("JVM: JIT compiler"));
}

TEST_P(VerdictTest, SaysWhetherACollectionHasHadItsChance) {
  run_.Add({"java.nio.DirectByteBuffer.<init>", "com.shop.Codec.encode"}, Ramp(20), 0, "worker");
  ASSERT_THAT(Suspects(), ElementsAre("com.shop.Codec.encode"));
  EXPECT_THAT(verdict_.suspects[0].notes, ElementsAre(HasSubstr("No garbage collection has run")));
  EXPECT_EQ(verdict_.suspects[0].site.threads.at(0).name, "worker");
  for (Tick& tick : run_.profile().ticks) tick.collections = static_cast<uint64_t>(tick.seconds);
  EXPECT_THAT(ReasonFor(Decide().suspects.at(0)),
              HasSubstr("may be garbage in the old generation"));
  for (Tick& tick : run_.profile().ticks) tick.full_collections = tick.collections;
  EXPECT_THAT(ReasonFor(Decide().suspects.at(0)), HasSubstr("full garbage collections."));
  EXPECT_EQ(verdict_.conclusion, Conclusion::kUndecided) << "a pool of buffers may be filling";
}

TEST_P(VerdictTest, WhatMustBeClosedLeaksOnceItHasSurvivedACollection) {
  run_.Add({"java.util.zip.GZIPOutputStream.<init>", "com.shop.Export.open"}, Ramp(20));
  EXPECT_THAT(Suspects(), ElementsAre("com.shop.Export.open"));
  EXPECT_EQ(verdict_.conclusion, Conclusion::kUndecided);
  for (Tick& tick : run_.profile().ticks) tick.collections = static_cast<uint64_t>(tick.seconds);
  EXPECT_EQ(Decide().conclusion, Conclusion::kLeak);
  EXPECT_TRUE(verdict_.suspects.at(0).evidence.is_unclosed);
}

TEST_P(VerdictTest, NettysPoolIsABlindSpotEvenIfItIsOlderThanTheRecording) {
  run_.Add({"io.netty.channel.nio.NioEventLoop.run"}, Cache(2, 0.01));
  EXPECT_EQ(Decide().conclusion, Conclusion::kNoLeak);
  run_.profile().process.began_late = true;
  EXPECT_EQ(Decide().conclusion, Conclusion::kUndecided);
  EXPECT_THAT(verdict_.warnings, testing::Contains(testing::Field(&Warning::key, "blind_spot")));
  run_.profile().process.command_line = {"java", "-Dio.netty.allocator.type=unpooled"};
  EXPECT_EQ(Decide().conclusion, Conclusion::kNoLeak);
}

TEST_P(VerdictTest, AnArenaAwaitsNoCollection) {
  run_.Add({"jdk.internal.foreign.ArenaImpl.allocate", "com.shop.Frames.take"}, Ramp(20));
  EXPECT_THAT(Suspects(), ElementsAre("com.shop.Frames.take"));
  EXPECT_THAT(ReasonFor(verdict_.suspects[0]), testing::Not(HasSubstr("GC.run")));
}

TEST_P(VerdictTest, WarmUpGoesByTheAgeOfTheJvm) {
  Restart(60);
  run_.Add({"/jdk/lib/server/libjvm.so!SymbolTable::allocate_symbol()"}, Ramp(23));
  EXPECT_EQ(Decide().conclusion, Conclusion::kNoLeak);
  run_.profile().process.earlier_seconds = 660;
  EXPECT_THAT(Suspects(), ElementsAre("JVM: symbols"));
}

TEST_P(VerdictTest, ALeakIsSizedWithoutWhatTheSiteHadToBeginWith) {
  run_.Add({"serve", "main"}, [](double t) { return (105 + 23 * t) * kMiB; });
  ASSERT_THAT(Suspects(), ElementsAre("serve"));
  EXPECT_NEAR(MebibytesOf(0), 23, 2.3);
  EXPECT_NEAR(verdict_.suspects[0].held.value / kMiB, 128, 6);
}

TEST_P(VerdictTest, GrowthAloneIsNoLeakButLostBlocksAre) {
  run_.Add({"kept", "main"}, Ramp(30));
  run_.LoseShareOfLast(0.01);
  EXPECT_EQ(Decide().conclusion, Conclusion::kUndecided);
  run_.Add({"lost", "main"}, Ramp(10));
  run_.LoseShareOfLast(0.9);
  ASSERT_THAT(Suspects(), ElementsAre("kept", "lost"));
  EXPECT_EQ(verdict_.conclusion, Conclusion::kLeak);
  EXPECT_EQ(verdict_.suspects[0].decision, Decision::kGrowing);
  EXPECT_EQ(verdict_.suspects[1].decision, Decision::kLeak);
  run_.profile().scans[0].swapped_bytes = kMiB;
  EXPECT_EQ(Decide().conclusion, Conclusion::kUndecided) << "the pointers may be in swap";
}

TEST_P(VerdictTest, ACacheIsClearedOnceItHasBeenLevelForAsLongAsItFilled) {
  for (const double full : {0.1, 0.3, 0.48, 0.6, 0.8}) {
    Restart(1200);
    run_.Add({"remember", "main"}, Cache(40, full));
    StayBusy();
    EXPECT_THAT(Suspects(), IsEmpty()) << full;
    EXPECT_EQ(verdict_.conclusion, full < 0.5 ? Conclusion::kNoLeak : Conclusion::kUndecided)
        << full;
    for (const Finding& finding : verdict_.undecided) EXPECT_EQ(finding.bytes_per_second, 0);
  }
}

TEST_P(VerdictTest, TwoBigStepsDoNotClearASite) {
  Restart(16);
  run_.Add({"reload", "main"},
           [](double t) { return 31 * kMiB * ((t > 3. / 16 ? 1 : 0) + (t > 9. / 16 ? 1 : 0)); });
  StayBusy();
  EXPECT_EQ(Decide().conclusion, Conclusion::kUndecided);
}

TEST_P(VerdictTest, NoLeakFoundClaimsNoMoreThanTheTeethAllow) {
  run_.Add({"batch", "main"}, [](double t) { return 50 * kMiB * std::fmod(t * 4.9, 1.0); });
  EXPECT_EQ(Decide().conclusion, Conclusion::kNoLeak);
  EXPECT_GT(verdict_.smallest_leak, 20 * kMiB);
}

TEST_P(VerdictTest, WhatTheLastCollectionFreedIsGarbage) {
  for (const double collected : {0.1, 0.95}) {
    Restart(8);
    run_.profile().process.ending = seep::Process::Ending::kExited;
    run_.Add({"java.nio.DirectByteBuffer.<init>", "com.shop.Codec.encode"},
             [=](double t) { return 80 * kMiB * (t < collected ? t : t - collected); });
    const double end = run_.profile().ticks.back().seconds;
    for (Tick& tick : run_.profile().ticks) {
      tick.collections = tick.full_collections = tick.seconds >= collected * end ? 1 : 0;
    }
    EXPECT_THAT(Suspects(), IsEmpty()) << collected;
    EXPECT_EQ(verdict_.steady.at(0).explanation.cause, Cause::kGarbage) << collected;
  }
}

TEST_P(VerdictTest, ADiffMarksWhatIsWithinSamplingError) {
  const auto run = [](unsigned seed, double leaked) {
    SyntheticProfile synthetic(seed, 4, 64 << 10);
    synthetic.profile().process.pid = static_cast<int>(seed);
    for (int table = 0; table < 100; ++table) {
      synthetic.Add({"Table" + std::to_string(table), "main"}, [](double) { return 8 * kMiB; });
    }
    synthetic.Add({"Leak", "main"}, [leaked](double share) { return leaked * share; });
    return synthetic.profile();
  };
  const Profile before = run(GetParam(), 2 * kMiB);
  const Profile after = run(GetParam() + 100, 20 * kMiB);
  const AttributedProfile first(before, {});
  const AttributedProfile second(after, {});
  const Difference difference = Compare(first, second, {});
  EXPECT_EQ(difference.sites[0].site, "Leak (source:1)");
  EXPECT_FALSE(difference.sites[0].IsWithinError());
  // Five in a hundred are expected to lie outside by chance.
  EXPECT_LE(std::ranges::count(difference.sites, false, &Change::IsWithinError), 15);
}

TEST_P(VerdictTest, AScatteredLeakIsNamedAndSizedByItsCommonCaller) {
  Restart(10, 0);
  for (int site = 0; site < 300; ++site) {
    run_.Add({Numbered("Field", site), "Parse", "main"}, Ramp(0.04));
    run_.Add({Numbered("Setting", site), "main"}, Cache(0.05, 0.01));
  }
  ASSERT_THAT(Names(Decide().suspects), ElementsAre("Parse"));
  EXPECT_NEAR(verdict_.suspects[0].site.amount.value, 12 * kMiB, 0.2 * kMiB);
}

INSTANTIATE_TEST_SUITE_P(Seeds, VerdictTest, testing::Range(0U, 10U));

}  // namespace
}  // namespace seep::test
