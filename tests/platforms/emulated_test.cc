// The guest for AArch64, under qemu-user. This machine's seep reads the recordings.
#include <sstream>

#include "tests/support/plain_c.h"

namespace seep::test {
namespace {

class Emulated : public Profiling {
 protected:
  void SetUp() override {
    const char* root = std::getenv("SEEP_TEST_AARCH64_ROOT");
    SKIP_UNLESS(root != nullptr, "the build of tests/platforms/aarch64_user");
    root_ = root;
  }

  // The CPU signs return addresses and checks landing pads.
  Result Emulate(const Words& command, const Words& options = {},
                 const std::string& also_preloaded = "") const {
    const Words emulator = {"qemu-aarch64",
                            "-cpu",
                            "max,pauth-impdef=on,sve=off",
                            "-L",
                            root_,
                            "-E",
                            "LD_PRELOAD=" + tree_ + "/lib/libseep.so" + also_preloaded,
                            "-E",
                            "SEEP_OUTPUT=" + recording()};
    Result result = Execute(emulator + options + command);
    EXPECT_EQ(result.status, 0) << result.out << result.err;
    return result;
  }
  std::string ProgramOnArm(const std::string& name) const { return tree_ + "/programs/" + name; }

  std::map<std::string, int64_t> Stacks(const Words& options) const {
    std::istringstream lines(
        Execute(Words{kSeep, "report", recording(), "--sysroot", root_, "-f", "collapsed"} +
                options)
            .out);
    std::map<std::string, int64_t> stacks;
    for (std::string line; std::getline(lines, line);)
      stacks[line.substr(0, line.rfind(' '))] = std::stoll(line.substr(line.rfind(' ')));
    return stacks;
  }

  const std::string tree_ = kBuild + "/aarch64";
  std::string root_;
};

TEST_F(Emulated, ALeakHasItsLineWithEitherLibc) {
  for (const char* program : {"plain_c", "plain_c_on_musl"}) {
    SCOPED_TRACE(program);
    Emulate({ProgramOnArm(program), "leak", "2"});
    ExpectLeak(Report({"--sysroot", root_}), SiteOfLeakedNames());
  }
}

TEST_F(Emulated, StacksAreWholeWithEitherLibc) {
  for (const char* program : {"plain_c", "plain_c_on_musl"}) {
    SCOPED_TRACE(program);
    Emulate({ProgramOnArm(program), "through_libc"}, {"-E", "SEEP_INTERVAL=0"});
    ExpectWholeStacksThroughLibc(Stacks({"--view", "allocated"}));
  }
}

TEST_F(Emulated, CpuTimeInMuslHasItsCallers) {
  UseRealClock();
  Emulate({ProgramOnArm("plain_c_on_musl"), "sort"}, {"-E", "SEEP_EVENT=cpu"});
  EXPECT_THAT(Stacks({}),
              testing::Contains(testing::Key(testing::ContainsRegex("SortRecords;.+;Compare"))));
}

TEST_F(Emulated, MappingsCountInPagesOfEverySize) {
  for (const auto& [page, each] : {std::pair(4096, 8192), {16384, 16384}, {65536, 65536}}) {
    Emulate({ProgramOnArm("plain_c"), "map"},
            {"-p", std::to_string(page), "-E", "SEEP_INTERVAL=0"});
    EXPECT_THAT(Stacks({"--view", "allocated", "--kind", "mapping"}),
                testing::Contains(testing::Pair(HasSubstr("MapPieces"), 10 * each)));
  }
}

TEST_F(Emulated, AJavaLeakHasItsLine) {
  const std::string classes = ProgramOnArm("classes");
  Emulate({root_ + "/usr/lib/jvm/java-17-openjdk-arm64/bin/java", "-Xbatch", "-Xmx64m",
           "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-cp", classes, "Leaks", "unsafe"},
          {}, ":" + classes + "/libmanual_clock.so");
  const Json report = Report({"--sysroot", root_});
  ExpectLeak(report, SiteAt("Leaks.leakEntry", "tests/programs/java/Leaks.java"));
  EXPECT_GT(report["stacks"]["complete_java_share"], 0.99);
}

}  // namespace
}  // namespace seep::test
