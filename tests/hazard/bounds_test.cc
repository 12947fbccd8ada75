// However long it runs and whatever overflows, seep stays within its caps and its totals stay
// right.
#include "tests/support/attaching.h"
#include "tests/support/weeks.h"

namespace seep::test {
namespace {

using Bounds = WithService<Profiling>;

TEST_F(Bounds, ASmallProgramPaysUnderEightMegabytes) {
  const Words program{Program("leaks"), "malloc"};
  Process plain(program);
  environment_ = {{"LD_PRELOAD", kLibrary}, {"SEEP_OUTPUT", recording()}};
  EXPECT_LT(Execute(program).peak_bytes - plain.Wait().peak_bytes, 8e6);
}

TEST_F(Bounds, FourWeeksOfEverNewStacksFitTheDefaultCaps) {
  Process service(
      {Program("long_life"), "weeks", kFourWeeksArgument, "20000", "2000", "new"},
      {scratch_.path(),
       {{"LD_PRELOAD", kLibrary}, {"SEEP_OUTPUT", recording()}, {"SEEP_INTERVAL", "16k"}}});
  const FileHistory file = WatchFile(recording(), service);
  EXPECT_EQ(service.Wait().status, 0);
  EXPECT_GT(file.times_shrunk, 0);

  const Json report = Report();
  ExpectBoundedWeeks(report, file, "LeakSteadily");
  EXPECT_THAT(report["warnings"].dump(), HasSubstr("[table full]"));
  EXPECT_EQ(Report({"--view", "peak"})["view"]["sites"][0]["bytes"], int64_t{3072} << 20);
}

TEST_F(Bounds, MergingTicksChangesNoTotal) {
  Process service({Program("long_life"), "weeks", kFourWeeksArgument, "100", "100"},
                  {scratch_.path(),
                   {{"LD_PRELOAD", kLibrary},
                    {"SEEP_OUTPUT", recording()},
                    {"SEEP_INTERVAL", "0"},
                    {"SEEP_REFERENCES", "0"},
                    {"SEEP_MAX_FILE_SIZE", "256k"}}});
  const FileHistory file = WatchFile(recording(), service);
  EXPECT_LE(file.largest, 256 << 10);
  EXPECT_GT(file.times_shrunk, 0);
  const Json report = Report();
  EXPECT_EQ(report["suspects"].at(0)["held_bytes"], 2000 * 100 * 1024);
  EXPECT_THAT(report["warnings"], IsEmpty());
  EXPECT_EQ(BytesThrough("DecoyTable"), 48 << 20);
  EXPECT_EQ(BytesThrough("Spike", "peak"), int64_t{3072} << 20);
  ExpectExplained(report);
  EXPECT_THAT(scratch_.Files(), ElementsAre("run.seep"));
}

TEST_F(Bounds, AgesSurviveMerging) {
  Process service({Program("traffic"), "tide"}, {scratch_.path(),
                                                 {{"LD_PRELOAD", kLibrary},
                                                  {"SEEP_OUTPUT", recording()},
                                                  {"SEEP_INTERVAL", "0"},
                                                  {"SEEP_MAX_FILE_SIZE", "64k"}}});
  EXPECT_GT(WatchFile(recording(), service).times_shrunk, 0);
  EXPECT_THAT(Report()["suspects"].at(0)["evidence"], testing::Contains("outlives"));
}

TEST_F(Bounds, ACapThatCannotBeKeptIsSaid) {
  Record({Program("long_life"), "weeks", "2", "5000", "10"},
         {"--interval", "0", "--max-file-size", "64k"});
  EXPECT_THAT(Report()["warnings"].dump(), HasSubstr("larger than --max-file-size"));
  EXPECT_EQ(BytesThrough("LeakSteadily"), 2000 * 100 * 1024);
}

TEST_F(Bounds, ALeakThatBeginsAfterTheStackTableHasFilledHasAName) {
  Record({Program("long_life"), "late_leak"}, {"--interval", "16k", "--max-memory", "16M"});
  const Json report = Report();
  ExpectLeak(report, "LeakSteadily", 500 * 100 * 1024);
  EXPECT_EQ(report["suspects"].at(0)["stack"].back()["function"], "_start");
  EXPECT_LE(report["memory"]["parts"]["seep"], 16 << 20);
}

TEST_F(Bounds, AFullTableOfLiveBlocksIsThinnedWithoutLoss) {
  Record({Program("long_life"), "many_blocks"}, {"--interval", "0", "--max-memory", "16M"});
  const Json report = Report({"--view", "live", "--focus", "HoldSmall"});
  EXPECT_NEAR(report["view"]["bytes"].get<double>(), 500000 * 16,
              2.5 * report["view"]["bytes_error"].get<double>());
  EXPECT_LT(report["view"]["bytes_error"], 500000 * 16 / 10);
  EXPECT_EQ(BytesThrough("HoldHuge"), 64 << 20);
  EXPECT_EQ(BytesThrough("HoldForAWhile"), 0);
  EXPECT_THAT(report["warnings"].dump(),
              testing::AllOf(HasSubstr("kept only a random part"), Not(HasSubstr("dropped"))));
}

TEST_F(Bounds, ASmallLeakShowsBesideAGigabyteOfSmallBlocks) {
  Record({Program("long_life"), "beside_a_gigabyte"});
  ExpectLeak(Report(), "LeakBeside", 16e6);
}

TEST_F(Bounds, AnAttachedRecordingIsFollowedThroughMerging) {
  SKIP_UNLESS(geteuid() == 0, "root");
  StartService({Program("long_life"), "on_request"});
  Execute({kSeep, "attach", Pid(), "--background", "--interval", "16k", "-o", recording()});
  uintmax_t largest = 0;
  WaitUntil(
      [&] {
        Serve();
        const uintmax_t size = std::filesystem::file_size(recording());
        return size < (largest = std::max(largest, size));
      },
      std::chrono::minutes(3));
  EXPECT_LE(largest, 16 << 20);
  EXPECT_THAT(Execute({kSeep, "snapshot", Pid(), "-o", "now.seep"}).err, IsEmpty());
  EXPECT_EQ(Execute({kSeep, "detach", Pid()}).status, 0);
  EXPECT_THAT(Execute({kSeep, "report", recording()}).out,
              testing::ContainsRegex("was recorded for [0-9.]+ s\\. "));
  EXPECT_GT(BytesThrough("LeakSteadily"), 0);
}

}  // namespace
}  // namespace seep::test
