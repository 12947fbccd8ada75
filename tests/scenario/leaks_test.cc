// One command names the leak in a C++ program.
#include <csignal>
#include <random>
#include <thread>

#include "tests/support/profiling.h"

namespace seep::test {
namespace {

constexpr const char* kLeaksSource = "tests/programs/leaks.cc";

using Leaks = Profiling;

TEST_F(Leaks, RunPrintsTheVerdictAndLeavesTheStreamsAlone) {
  const Result result = Execute({kSeep, "run", Program("leaks"), "malloc"});
  EXPECT_EQ(result.status, 0);
  EXPECT_THAT(result.out, IsEmpty());
  EXPECT_THAT(result.err, HasSubstr("\n1 leak\n"));
  EXPECT_THAT(result.err, HasSubstr(SiteAt("LeakHeaders", kLeaksSource)));
  EXPECT_THAT(result.err, testing::ContainsRegex("allocated at start-up +DecoyTable"));
  EXPECT_THAT(result.err, testing::ContainsRegex("filled up, then level +DecoyCache"));
  EXPECT_THAT(scratch_.Files(), ElementsAre(testing::MatchesRegex("leaks\\.[0-9]+\\.seep")));
}

TEST_F(Leaks, IntervalZeroIsExact) {
  RecordExactly({Program("leaks"), "malloc"});
  const Json report = Report();
  const Json& suspect = report["suspects"].at(0);
  EXPECT_EQ(suspect["bytes"], kLeakBytes);
  EXPECT_EQ(suspect["bytes_error"], 0);
  EXPECT_EQ(suspect["blocks"], 40000);
  EXPECT_EQ(suspect["kind"], "malloc");
  const double mean_rate = kLeakBytes / report["process"]["recorded_seconds"].get<double>();
  EXPECT_NEAR(suspect["bytes_per_second"].get<double>(), mean_rate, mean_rate / 50);
  EXPECT_EQ(BytesThrough("", "leaks"), kLeakBytes);

  // The leak with its headers, the table and the cache.
  EXPECT_NEAR(report["memory"]["parts"]["malloc_live"].get<double>(),
              40000 * 1040 + (48 << 20) + 100 * 100 * 1024, 200e3);
}

TEST_F(Leaks, ASeedAndAManualClockMakeARunRepeatable) {
  const auto suspect = [this](const char* seed) {
    environment_["SEEP_SEED"] = seed;
    Record({Program("leaks"), "malloc"});
    const Json found = Report()["suspects"].at(0);
    return Json{found["bytes"], found["bytes_per_second"], found["reason"]};
  };
  const Json first = suspect("7");
  EXPECT_EQ(suspect("7"), first);
  EXPECT_NE(suspect("8"), first);
}

// Nearly all other tests drive the clock.
TEST_F(Leaks, AreFoundInRealTime) {
  UseRealClock();
  Process service({Program("leaks"), "for_ever"},
                  {scratch_.path(), {{"LD_PRELOAD", kLibrary}, {"SEEP_OUTPUT", recording()}}});
  WaitForRecording();
  Json report;
  WaitUntil([&] {
    std::this_thread::sleep_for(std::chrono::milliseconds(200));
    report = Report();
    return report["verdict"] == "leak";
  });
  EXPECT_EQ(report["suspects"].at(0)["site"], SiteAt("LeakHeaders", kLeaksSource));
}

TEST_F(Leaks, PlainPreloadRecordsTheSameInSilence) {
  environment_ = {
      {"LD_PRELOAD", kLibrary}, {"SEEP_OUTPUT", "by %n 100%%.seep"}, {"SEEP_INTERVAL", "32 KiB"}};
  const Result result = Execute({Program("leaks"), "malloc"});
  EXPECT_THAT(result.out + result.err, IsEmpty());
  ExpectLeak(ReportOn(scratch_ / "by leaks 100%.seep"), SiteAt("LeakHeaders", kLeaksSource));
}

TEST_F(Leaks, InlinedFunctionsHaveFramesAndLines) {
  Record({Program("leaks"), "inlined"});
  const Json report = Report();
  ExpectLeak(report, SiteAt("LeakInlined", kLeaksSource));
  const Json& stack = report["suspects"][0]["stack"];
  EXPECT_EQ(stack[0]["function"], "calloc");
  EXPECT_EQ(stack[1]["inlined"], true);
  EXPECT_EQ("CallInlined (leaks.cc:" + stack[2]["line"].dump() + ")",
            SiteAt("CallInlined", kLeaksSource));
  EXPECT_EQ(stack.back()["function"], "_start");
}

TEST_F(Leaks, WhatStaticDestructorsFreeStillLeaked) {
  Record({Program("leaks"), "global"});
  ExpectLeak(Report(), "shop::Book::Remember");
}

TEST_F(Leaks, WhatMainFreesAsItReturnsStillLeaked) {
  Record({Program("leaks"), "local"});
  ExpectLeak(Report(), "shop::Book::Remember");
}

TEST_F(Leaks, OneBufferThatGrowsIsALeak) {
  Record({Program("leaks"), "realloc"});
  ExpectLeak(Report(), "AppendToJournal");
}

TEST_F(Leaks, AWrapperIsNotBlamedForItsCaller) {
  Record({Program("leaks"), "wrapper"});
  ExpectLeak(Report(), "LeakThroughWrapper");
}

TEST_F(Leaks, TeethCachesAndTablesAreNone) {
  EXPECT_THAT(Record({Program("leaks"), "none"}).err, HasSubstr("No leak found"));
  const Json report = Report();
  EXPECT_EQ(report["verdict"], "none");
  ExpectNoSuspect(report);
}

TEST_F(Leaks, AKilledProcessHasItsVerdict) {
  EXPECT_THAT(Record({Program("leaks"), "killed"}, {}, 128 + SIGKILL).err,
              HasSubstr("was killed (SIGKILL)"));
  ExpectLeak(Report(), "LeakHeaders");
}

TEST_F(Leaks, TheRecordingOpensWheneverTheKillComes) {
  std::mt19937 random(1);
  for (int round = 0; round < 12; ++round) {
    std::filesystem::remove(recording());
    Process service({Program("leaks"), "for_ever"},
                    {scratch_.path(), {{"LD_PRELOAD", kLibrary}, {"SEEP_OUTPUT", recording()}}});
    WaitForRecording();
    if (round == 0) AwaitRecordedSeconds(2);
    std::this_thread::sleep_for(std::chrono::microseconds(random() % 150000));
    kill(service.pid(), SIGKILL);
    service.Wait();
    const Json report = Report();
    EXPECT_NE(report["verdict"], "none");
    if (round == 0) {
      EXPECT_THAT(report["suspects"].at(0)["site"].get<std::string>(), HasSubstr("LeakHeaders"));
    }
  }
}

TEST_F(Leaks, ThePeakIsCaughtBetweenTicks) {
  RecordExactly({Program("leaks"), "spike"});
  EXPECT_EQ(BytesThrough("Spike", "peak"), 200 << 20);
  EXPECT_EQ(BytesThrough("DecoyTable", "peak"), 48 << 20);
  EXPECT_EQ(BytesThrough("Spike", "live"), 0);
  EXPECT_EQ(BytesThrough("Spike", "allocated"), 200 << 20);
  EXPECT_EQ(Report()["verdict"], "too_short");
}

}  // namespace
}  // namespace seep::test
