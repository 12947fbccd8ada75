// seep inspect reads the core files of gcore and of the kernel, whole or not.
#include <sys/resource.h>

#include <random>

#include "tests/support/inspecting.h"

namespace seep::test {
namespace {

namespace fs = std::filesystem;

class CoreFiles : public WithService<Profiling> {
 protected:
  void SetUp() override { SKIP_UNLESS(IsInstalled("gcore"), "gdb"); }

  // The program is a copy, which a test may move.
  std::string DumpDepot(const std::string& divisor) {
    fs::copy_file(Program("grown"), scratch_ / "grown");
    StartService({"./grown", "depot", divisor}, [] {
      rlimit limit{};
      getrlimit(RLIMIT_CORE, &limit);
      limit.rlim_cur = limit.rlim_max;
      setrlimit(RLIMIT_CORE, &limit);
    });
    EXPECT_EQ(Execute({"gcore", "-o", "dump", Pid()}).status, 0);
    return scratch_ / ("dump." + Pid());
  }
};

TEST_F(CoreFiles, TheyGiveWhatTheProcessGave) {
  const std::string core = DumpDepot("1");
  const Json live = InspectAsJson(Pid());
  Words cores{core};
  // The kernel's goes elsewhere, or nowhere, on many machines.
  kill(service_->pid(), SIGQUIT);
  service_->Wait();
  for (const std::string& file : scratch_.Files()) {
    if (file.starts_with("core")) cores.push_back(scratch_ / file);
  }
  for (const std::string& each : cores) {
    SCOPED_TRACE(each);
    const Json report = InspectAsJson(each);
    ExpectDepot(report);
    EXPECT_EQ(report["inspection"]["in_use_bytes"], live["inspection"]["in_use_bytes"]);
    EXPECT_EQ(report["process"]["pid"], live["process"]["pid"]);
    EXPECT_THAT(report["warnings"], IsEmpty());
  }
}

TEST_F(CoreFiles, NamesComeFromTheSameBuildOrNotAtAll) {
  const std::string core = DumpDepot("1");
  const fs::path moved = scratch_ / ("root" + scratch_ / "grown");
  fs::create_directories(moved.parent_path());
  fs::rename(scratch_ / "grown", moved);
  fs::copy_file(Program("leaks"), scratch_ / "grown");
  const Json report = InspectAsJson(core);
  EXPECT_THAT(report["warning_keys"], ElementsAre("missing_module"));
  EXPECT_THAT(report["groups"].dump(), Not(HasSubstr("depot::shelf")));
  ExpectDepot(InspectAsJson(core, {"--sysroot", scratch_ / "root"}));
}

TEST_F(CoreFiles, ACutOneSaysSoAndCallsNothingLost) {
  const std::string core = DumpDepot("1");
  for (const double share : {0.9, 0.5, 0.001}) {
    fs::resize_file(core, static_cast<uintmax_t>(share * static_cast<double>(fs::file_size(core))));
    const Json report = InspectAsJson(core);
    EXPECT_THAT(report["warning_keys"], testing::Contains("truncated"));
    EXPECT_EQ(report["inspection"]["lost_bytes"], 0);
  }
  fs::resize_file(core, 200);
  EXPECT_THAT(Execute({kSeep, "inspect", core}).err, HasSubstr("cut off"));
}

TEST_F(CoreFiles, OneOfAnotherMachineIsRefused) {
  constexpr size_t kMachineField = 18;
  const std::string core = DumpDepot("100");
  std::string bytes = ReadFile(core);
  bytes[kMachineField] = 21;  // POWER
  WriteFile(core, bytes);
  const Result result = Execute({kSeep, "inspect", core});
  EXPECT_EQ(result.status, 1);
  EXPECT_THAT(result.err, HasSubstr("is not of a 64-bit"));
}

TEST_F(CoreFiles, ADamagedChunkCostsOnlyItself) {
  const std::string core = DumpDepot("1");
  std::string bytes = ReadFile(core);
  const size_t label = bytes.find("password=\033[2J3000");
  bytes.replace(label - 8, 8, "overrun!");
  WriteFile(core, bytes);
  const Json report = InspectAsJson(core);
  EXPECT_NEAR(report["inspection"]["unread_bytes"].get<double>(), 3000, 2000);
  EXPECT_NEAR(GroupOf(report, "text")["blocks"].get<double>(), 6000, 120);
}

// It changes words that are in use, since most of a core file is zeroes.
TEST_F(CoreFiles, NoDamageMakesItCrashOrLoop) {
  const std::string core = DumpDepot("100");
  const std::string whole = ReadFile(core);
  std::vector<size_t> used;
  for (size_t at = 0; at + 8 <= whole.size(); at += 8) {
    if (whole[at] != 0 && whole[at + 7] == 0) used.push_back(at);
  }
  for (unsigned seed = 0; seed < 40; ++seed) {
    std::mt19937 random(seed);
    std::string bytes = whole;
    // The headers come first.
    const size_t choices = seed % 4 == 0 ? 100 : used.size();
    for (size_t left = 1 + random() % (choices / 20); left > 0; --left) {
      const size_t at = used[random() % choices];
      if (random() % 2 == 0) {
        bytes.replace(at, 8, whole, used[random() % used.size()], 8);
      } else {
        bytes[at + random() % 8] = static_cast<char>(random());
      }
    }
    WriteFile(core, bytes);
    const Result result = Execute({kSeep, "inspect", core});
    EXPECT_LE(result.status, 1) << "seed " << seed;
    EXPECT_THAT(result.out + result.err, HasSubstr(result.status == 0 ? "core file of" : core));
  }
}

}  // namespace
}  // namespace seep::test
