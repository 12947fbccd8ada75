// seep in place of gperftools. interop/profilers_test.cc has the real one, and its pprof.
#include <filesystem>

#include "tests/support/events.h"
#include "tests/support/reporting.h"

namespace seep::test {
namespace {

class DropIn : public Reporting {
 protected:
  DropIn() { UseRealClock(); }
  double Seconds(const std::string& file, const std::string& function) const {
    return SecondsIn(JsonOf({file}), function);
  }

  Json Amount(const std::string& file, const std::string& view) const {
    const Json whole = JsonOf({file, "--view", view})["view"];
    return {whole["blocks"], whole["bytes"]};
  }

  void ExpectCpuProfiles() const {
    for (const char* file : {"first.prof", "flushed.prof"}) {
      EXPECT_NEAR(Seconds(file, "BurnLong"), 0.6, 0.06);
      EXPECT_NEAR(Seconds(file, "BurnShort"), 0.3, 0.06);
      EXPECT_EQ(Seconds(file, "BurnOutside"), 0);
    }
    EXPECT_NEAR(Seconds("filtered.prof", "BurnShort"), 0.2, 0.06);
    EXPECT_EQ(Seconds("filtered.prof", "BurnOutside"), 0);
  }

  void ExpectHeapProfiles() const {
    EXPECT_THAT(FilesEndingIn(".heap"), ElementsAre("my heap.0001.heap", "my heap.0002.heap"));
    EXPECT_THAT(Amount("my heap.0001.heap", "live"), ElementsAre(1000, 100000));
    EXPECT_THAT(Amount("my heap.0001.heap", "allocated"), ElementsAre(2000, 124000));
    EXPECT_THAT(Amount("my heap.0002.heap", "live"), ElementsAre(500, 50000));
    EXPECT_THAT(Seep({"report", "my heap.0002.heap"}), HasSubstr("Keep (gperftools_user.cc:"));
  }

  const std::string user_ = Program("gperftools_user");
};

TEST_F(DropIn, CpuProfilesCoverWhatLiesBetweenTheCalls) {
  EXPECT_EQ(Output({user_, "cpu"}), "1\n");  // threads, once it has stopped
  EXPECT_THAT(scratch_.Files(), ElementsAre("filtered.prof", "first.prof", "flushed.prof"));
  ExpectCpuProfiles();
}

TEST_F(DropIn, HeapProfilesAreExact) {
  Output({user_, "heap"});
  EXPECT_THAT(FilesEndingIn(".seep"), IsEmpty());
  ExpectHeapProfiles();
}

TEST_F(DropIn, BothWorkBesideARecording) {
  Record({user_, "cpu"});
  ExpectCpuProfiles();
  EXPECT_THAT(Report()["events"], ElementsAre("memory", "cpu"));
  Record({user_, "heap"});
  ExpectHeapProfiles();
}

TEST_F(DropIn, TheEnvironmentStartsBothAndChildrenGetTheirOwnFiles) {
  Save("heap.0001.heap", "old");
  for (int number = 2; number <= 6; ++number)
    Save("heap.000" + std::to_string(number) + ".heap", "old");
  Output({"env", "CPUPROFILE=cpu", "CPUPROFILE_FREQUENCY=200", "HEAPPROFILE=heap",
          "HEAP_PROFILE_INUSE_INTERVAL=10485760", user_, "family", "with children"});
  EXPECT_NEAR(Seconds("cpu", "BurnLong"), 0.2, 0.05);
  EXPECT_EQ(Seconds("cpu", "BurnShort"), 0);
  EXPECT_NEAR(JsonOf({"cpu"})["cpu"]["samples"].get<double>(), 200 * Seconds("cpu", "main"), 5);
  EXPECT_THAT(Amount("heap.0003.heap", "live"), ElementsAre(30, 30 << 20));
  EXPECT_THAT(Amount("heap.0004.heap", "live"), ElementsAre(35, 35 << 20));
  EXPECT_FALSE(std::filesystem::exists(scratch_ / "heap.0005.heap"));

  std::vector<std::pair<bool, bool>> children;
  for (const std::string& file : scratch_.Files()) {
    if (!file.starts_with("cpu_")) continue;
    children.emplace_back(Seconds(file, "BurnShort") > 0, Seconds(file, "BurnLong") > 0);
    EXPECT_TRUE(std::filesystem::exists(scratch_ / ("heap" + file.substr(3) + ".0001.heap")));
  }
  EXPECT_THAT(children,
              testing::UnorderedElementsAre(std::pair(true, false), std::pair(false, true)));
}

TEST_F(DropIn, APreloadedProgramNeedsNoCalls) {
  Output({"env", "LD_PRELOAD=" + kLibrary, "CPUPROFILE=cpu", Program("busy"), "thirds", "0.2"});
  EXPECT_NEAR(Seconds("cpu", "BurnThird"), 0.2, 0.05);
}

TEST_F(DropIn, SignalsDumpTheHeapAndToggleTheCpuProfile) {
  Output({"env", "CPUPROFILE=cpu", "CPUPROFILESIGNAL=12", "HEAPPROFILE=heap",
          "HEAPPROFILESIGNAL=10", user_, "signalled"});
  EXPECT_THAT(Seep({"report", "heap.0001.heap"}), HasSubstr("Keep"));
  EXPECT_NEAR(Seconds("cpu.0", "BurnLong"), 0.2, 0.05);
  EXPECT_EQ(Seconds("cpu.0", "BurnOutside"), 0);
}

TEST_F(DropIn, ForksAndSignalHandlersLoseNoProfile) {
  Output({user_, "restless"});
  EXPECT_EQ(FilesEndingIn(".heap").size(), 8);
  EXPECT_GT(Seconds("daemon.prof", "BurnLong"), 0.15);
}

TEST_F(DropIn, AChildDoesNotWaitForTheLoadersLock) {
  EXPECT_EQ(Execute({user_, "fork_amid_loader"}).status, 0);
}

TEST_F(DropIn, AForkWaitsForTheFirstCallOfAnotherThread) {
  EXPECT_EQ(Execute({user_, "fork_amid_first_call"}).status, 0);
}

TEST_F(DropIn, AProfileFollowsNoLinkAndTheProgramRunsOn) {
  Save("precious", "text");
  std::filesystem::create_symlink("precious", scratch_ / "cpu");
  const Result result = Execute({"env", "CPUPROFILE=cpu", user_, "family"});
  EXPECT_EQ(result.status, 0);
  EXPECT_THAT(result.err, HasSubstr("follows no symbolic link"));
  EXPECT_EQ(ReadFile(scratch_ / "precious"), "text");
}

std::string CpuProfileOf(const std::vector<uint64_t>& words, size_t bytes, bool is_big_endian) {
  std::string file;
  for (const uint64_t word : words) {
    for (size_t at = 0; at < bytes; ++at) {
      file += static_cast<char>(word >> 8 * (is_big_endian ? bytes - 1 - at : at));
    }
  }
  return file;
}

TEST_F(DropIn, CpuProfilesOfAnyMachineAreReadAndDamageIsNamed) {
  const std::vector<uint64_t> words = {0, 3, 0,      5000,   0,               //
                                       2, 2, 0x1010, 0x1021,                  //
                                       3, 4, 0x1010, 0x1031, 0x1010, 0x1021,  //
                                       0, 1, 0};
  for (const size_t bytes : {4, 8}) {
    for (const bool is_big_endian : {false, true}) {
      Save("cpu", CpuProfileOf(words, bytes, is_big_endian) + "1000-2000 r-xp 0 00:00 0 /my app\n");
      EXPECT_EQ(Seep({"report", "cpu", "-f", "collapsed"}), "my app+0x20;my app+0x10 5\n");
      EXPECT_EQ(JsonOf({"cpu"})["cpu"]["nanoseconds"], 25'000'000);
    }
  }
  const std::string whole = CpuProfileOf(words, 8, false);
  EXPECT_THAT(Seep({"report", Save("cpu", whole.substr(0, 90))}), HasSubstr("is cut off"));
  EXPECT_THAT(Refusal({"report", Save("cpu", whole.substr(0, 30))}),
              HasSubstr("within its header"));
  EXPECT_THAT(Refusal({"report", Save("cpu", CpuProfileOf({0, 3, 0, 1, 0, 1, 1 << 30}, 8, false))}),
              HasSubstr("record 1 has 1 samples and 1073741824 frames"));
}

}  // namespace
}  // namespace seep::test
