// Leaks of mappings and threads, and growth that only looks like one.
#include <fmt/core.h>

#include <sstream>

#include "tests/support/profiling.h"

namespace seep::test {
namespace {

class Mappings : public Profiling {
 protected:
  Json Run(const std::string& mode) {
    output_ = Record({Program("mappings"), mode});
    Json report = Report();
    ExpectExplained(report);
    ExpectCensusAddsUp(recording());
    return report;
  }

  // Unsampled, so the size is exact.
  Json OnlyLeak(const std::string& mode, const std::string& function, const std::string& kind) {
    report_ = Run(mode);
    EXPECT_EQ(report_["suspects"].size(), 1) << output_.err;
    Json suspect = report_["suspects"].at(0);
    EXPECT_THAT(suspect["stack"].dump(), HasSubstr(function));
    EXPECT_EQ(suspect["kind"], kind);
    EXPECT_EQ(suspect["bytes"], kLeakBytes);
    EXPECT_EQ(suspect["bytes_error"], 0);
    return suspect;
  }

  Json OnlyBounded(const std::string& mode, const std::string& function) {
    report_ = Run(mode);
    EXPECT_EQ(report_["verdict"], "none") << output_.err;
    const Json& steady = report_["steady"];
    const auto bounded = std::ranges::find_if(
        steady, [](const Json& finding) { return finding["shape"] == "bounded"; });
    if (bounded == steady.end()) throw std::runtime_error("nothing is bounded: " + output_.err);
    EXPECT_THAT((*bounded)["stack"].dump(), HasSubstr(function));
    return *bounded;
  }

  Json OnlyUnseenLeak(const std::string& mode) {
    Record({Program("mappings"), mode});
    report_ = Report();
    EXPECT_EQ(report_["suspects"].size(), 1) << report_.dump(1);
    EXPECT_THAT(report_["suspects"].at(0)["site"].dump(), HasSubstr("no hook saw"));
    return report_["suspects"].at(0);
  }

  Json Part(const std::string& key) const { return report_["memory"]["parts"][key]; }

  Result output_;
  Json report_;
};

TEST_F(Mappings, WhatPartialUnmapsLeave) {
  const Json suspect = OnlyLeak("middles", "LeakMiddles", "mapping");
  EXPECT_EQ(suspect["blocks"], 1000);
  EXPECT_EQ(suspect["resident_bytes"], kLeakBytes);
  EXPECT_EQ(Part("anonymous_mappings"), kLeakBytes);
  EXPECT_THAT(suspect["notes"].dump(), HasSubstr("vm.max_map_count"));
  EXPECT_EQ(report_["memory"]["mappings"]["limit"],
            std::stoi(ReadFile("/proc/sys/vm/max_map_count")));
  EXPECT_GT(report_["memory"]["mappings"]["seconds_left"], 0);
}

TEST_F(Mappings, WhoeverCommitsIsChargedAndNotWhoeverReserves) {
  EXPECT_THAT(OnlyLeak("commit", "mprotect", "mapping")["site"].get<std::string>(),
              testing::StartsWith("Commit "));
  EXPECT_EQ(BytesThrough("Reserve;Map;mmap"), 0);
}

TEST_F(Mappings, ThroughSyscall) { OnlyLeak("syscall", "LeakBySyscall", "mapping"); }

TEST_F(Mappings, ThroughMremap) { OnlyLeak("mremap", "GrowJournal", "mapping"); }

TEST_F(Mappings, ThroughSbrkBetweenTheHeapsOwnSteps) {
  OnlyLeak("sbrk", "MoveBreak", "mapping");
  EXPECT_NEAR(Part("anonymous_mappings").get<double>(), kLeakBytes, kLeakBytes / 100);
}

TEST_F(Mappings, SharedMemory) {
  OnlyLeak("shared", "LeakShared", "mapping");
  EXPECT_EQ(Part("shared_memory"), kLeakBytes);
}

TEST_F(Mappings, AnArenaThatIsMappedOnceAndTouchedBitByBit) {
  EXPECT_EQ(OnlyBounded("arena", "FillArena")["committed_bytes"], 1 << 30);
  EXPECT_THAT(output_.err, HasSubstr("of a fixed 1.0 GiB is in use"));
}

TEST_F(Mappings, AnArenaThatIsLargerThanMemoryIsNoCeiling) {
  OnlyLeak("arena_beyond_memory", "FillArenaBeyondMemory", "mapping");
  EXPECT_THAT(output_.err, HasSubstr("memory runs out before it is full"));
}

TEST_F(Mappings, FewCensusesDoNotClearGrowth) {
  UseRealClock();
  EXPECT_EQ(Run("vast_arena")["verdict"], "undecided") << output_.err;
}

TEST_F(Mappings, AFileThatIsDeletedLater) {
  const Json suspect = OnlyLeak("file", "LeakSegment", "file");
  EXPECT_EQ(
      suspect["files"],
      Json::array(
          {{{"path", scratch_ / "segments of a log"}, {"deleted", true}, {"bytes", kLeakBytes}}}));
  EXPECT_THAT(output_.err, HasSubstr("segments of a log (deleted)"));
}

TEST_F(Mappings, APrivateFileMappingThatIsWrittenBitByBit) {
  EXPECT_EQ(OnlyBounded("private_file", "WritePrivately")["kind"], "file");
}

TEST_F(Mappings, AFaultHandlerOnATinyStackCanCommit) {
  Record({Program("mappings"), "commit_in_handler"});
  EXPECT_EQ(BytesThrough("mprotect"), (1 << 20) + (64 << 10));
  EXPECT_THAT(StacksThrough("mprotect"),
              testing::Contains(testing::Pair(HasSubstr("CommitInHandler"), 1 << 20)));
}

TEST_F(Mappings, TheirNumberAloneIsALeak) {
  const Json suspects = Run("reservations")["suspects"];
  ASSERT_EQ(suspects.size(), 1) << output_.err;
  EXPECT_THAT(suspects[0]["stack"].dump(), HasSubstr("LeakReservations"));
  EXPECT_EQ(suspects[0]["bytes"], 0);
  EXPECT_EQ(suspects[0]["reserved_bytes"], 2000 * getpagesize());
  EXPECT_NEAR(suspects[0]["mappings"].get<double>(), 2000, 20);
  EXPECT_THAT(output_.err, HasSubstr("vm.max_map_count"));
}

TEST_F(Mappings, UntouchedGivenBackUncommittedOrUnmappedUnseenIsNoLeak) {
  EXPECT_EQ(Run("innocent")["verdict"], "none") << output_.err;
  EXPECT_THAT(output_.err, HasSubstr("mapped, not resident    NeverTouch"));
  // The last few of those that were unmapped unseen await the next census.
  EXPECT_LT(BytesThrough("UnmapUnseen;mprotect"), kLeakBytes / 4);
  for (const char* function : {"GiveBack;mprotect", "Uncommit;mmap"}) {
    EXPECT_EQ(BytesThrough(function), 0) << function;
    EXPECT_EQ(BytesThrough(function, "allocated"), kLeakBytes) << function;
  }
}

TEST_F(Mappings, LazilyFreedPagesAreNoLeakThoughResident) {
  const Json report = Run("lazily_freed");
  ExpectNoSuspect(report);
  EXPECT_THAT(report["warnings"].dump(), HasSubstr("MADV_FREE"));
}

TEST_F(Mappings, ABlockThatKeepsFillingUpDoesNotClearTheProcess) {
  EXPECT_EQ(Run("filling_block")["verdict"], "undecided");
  EXPECT_THAT(output_.err, HasSubstr("filling up long after"));
}

TEST_F(Mappings, NorDoesOneThatDoublesOnceMeanwhile) {
  EXPECT_EQ(Run("doubling_block")["verdict"], "undecided");
  EXPECT_THAT(output_.err, HasSubstr("filling up long after"));
}

TEST_F(Mappings, ABurstBeforeAKillIsInTheLedger) {
  Record({Program("mappings"), "burst"}, {}, 137);
  const Json report = Report();
  EXPECT_THAT(report["undecided"].dump(), HasSubstr("Burst"));
  EXPECT_GT(report["memory"]["parts"]["anonymous_mappings"],
            0.9 * report["memory"]["rss"].get<double>());
}

TEST_F(Mappings, ThreadsThatNeverEnd) {
  const Json suspect = OnlyLeak("waiting_threads", "LeakThread", "thread");
  EXPECT_EQ(suspect["blocks"], 125);
  EXPECT_NEAR(suspect["resident_bytes"].get<double>(), 125 * 136 * 1024, 125 * 8 * 1024);
  EXPECT_GE(Part("thread_stacks"), suspect["resident_bytes"]);
  EXPECT_THAT(output_.err, HasSubstr("125 threads"));
}

TEST_F(Mappings, ThreadsThatAreNeverJoined) {
  EXPECT_THAT(OnlyLeak("unjoined_threads", "LeakThread", "thread")["remedy"].dump(),
              HasSubstr("pthread_join"));
}

TEST_F(Mappings, ThreadsThatAreJoinedOrDetachedAreNoLeak) {
  EXPECT_EQ(Run("reaped_threads")["verdict"], "none") << output_.err;
  EXPECT_EQ(Report({"--view", "live", "--kind", "thread"})["view"]["blocks"], 0);
  EXPECT_EQ(Report({"--view", "allocated", "--kind", "file, THREAD"})["view"]["blocks"], 500);
  // Only glibc's table of each thread's storage, if that was sampled.
  EXPECT_THAT(StacksThrough("pthread_create", "allocated"),
              testing::Each(testing::Key(testing::EndsWith(";calloc"))));
}

TEST_F(Mappings, GrowthPastTheHooksIsFoundWithItsAddresses) {
  std::istringstream printed(Record({Program("mappings"), "unseen_mapping"}).out);
  uint64_t start = 0;
  uint64_t end = 0;
  printed >> std::hex >> start >> end;
  const Json suspects = Report()["suspects"];
  ASSERT_EQ(suspects.size(), 1);
  EXPECT_NEAR(suspects[0]["bytes"].get<double>(), kLeakBytes, kLeakBytes / 100);
  ASSERT_EQ(suspects[0]["ranges"].size(), 1);
  // The loader's few pages may lie next to it.
  const auto address = [&](const char* key) {
    return std::stod(suspects[0]["ranges"][0][key].get<std::string>());
  };
  EXPECT_NEAR(address("start"), static_cast<double>(start), 1 << 20);
  EXPECT_NEAR(address("end"), static_cast<double>(end), 1 << 20);
}

TEST_F(Mappings, LibrariesThatAreNeverClosed) {
  Record({Program("mappings"), "load_copies", Program("libstatic_data.so")});
  const Json suspect = Report()["suspects"].at(0);
  EXPECT_THAT(suspect["remedy"].dump(), HasSubstr("dlclose"));
  EXPECT_NEAR(suspect["bytes"].get<double>(), kLeakBytes, kLeakBytes / 5);
}

TEST_F(Mappings, SystemVSegments) {
  EXPECT_EQ(OnlyUnseenLeak("unseen_segments")["bytes"], kLeakBytes);
  EXPECT_EQ(Part("shared_memory"), kLeakBytes);
}

TEST_F(Mappings, BlocksPastTheHooksAreNotBlamedOnTheAllocator) {
  EXPECT_NEAR(OnlyUnseenLeak("unseen_blocks")["bytes"].get<double>(), kLeakBytes, kLeakBytes / 10);
  EXPECT_LT(Part("allocator_retained"), kLeakBytes / 10);
}

TEST_F(Mappings, ThreadsPastTheHooks) {
  EXPECT_EQ(OnlyUnseenLeak("unseen_threads")["kind"], "thread");
}

}  // namespace
}  // namespace seep::test
