// A name is right or absent.
#include <algorithm>
#include <iterator>
#include <sstream>

#include "tests/support/profiling.h"

namespace seep::test {
namespace {

namespace fs = std::filesystem;

class Names : public Profiling {
 protected:
  void SetUp() override { fs::copy_file(Program("libplugin_a.so"), library_); }

  void Do(const Words& command) const { ASSERT_EQ(Execute(command).status, 0) << command[0]; }
  void SplitOffDebugFile() const {
    Do({"objcopy", "--only-keep-debug", library_, "plugin.debug"});
    Do({"strip", library_});
  }
  void RecordPlugin() const { RecordExactly({Program("leaks"), "plugins_in_turn", library_}); }

  // The frame that called malloc in the plugin.
  Json Leaker(const Words& options = {}) const {
    const Json report = Report(Words{"--view", "live"} + options);
    for (const Json& site : report["view"]["sites"]) {
      if (site["stack"][1]["module"] == library_) return site["stack"][1];
    }
    return {};
  }

  const std::string library_ = scratch_ / "my plugin.so";
};

TEST_F(Names, AStrippedLibraryGivesOffsetsAndAHint) {
  SplitOffDebugFile();
  const std::string verdict = Record({Program("leaks"), "plugin", library_}).err;
  ExpectLeak(Report(), "my plugin.so+0x");
  EXPECT_THAT(verdict, HasSubstr("called by  Process (my plugin.so)"));
  EXPECT_THAT(verdict, HasSubstr(library_ + " is stripped"));

  const std::string name = Report()["suspects"][0]["site"];
  const Result found =
      Execute({"addr2line", "-fe", "plugin.debug", name.substr(name.find('+') + 1)});
  EXPECT_THAT(found.out, HasSubstr("DecodeA"));
}

TEST_F(Names, ComeFromADebugLink) {
  SplitOffDebugFile();
  Do({"objcopy", "--add-gnu-debuglink=plugin.debug", library_});
  RecordPlugin();
  EXPECT_EQ(Leaker()["function"], "DecodeA");
  EXPECT_GT(Leaker()["line"], 0);
}

TEST_F(Names, ComeFromABuildIdEvenAfterTheRun) {
  SplitOffDebugFile();
  RecordPlugin();
  EXPECT_THAT(Leaker()["function"].get<std::string>(), HasSubstr("+0x"));

  const std::string notes = Execute({"readelf", "-n", library_}).out;
  const std::string id = notes.substr(notes.find("Build ID: ") + 10, 40);
  const fs::path folder = scratch_ / ("debug/.build-id/" + id.substr(0, 2));
  fs::create_directories(folder);
  fs::rename(scratch_ / "plugin.debug", folder / (id.substr(2) + ".debug"));
  EXPECT_EQ(Leaker({"--debug-dir", scratch_ / "debug"})["function"], "DecodeA");
  fs::remove(library_);
  EXPECT_GT(Leaker({"--debug-dir", scratch_ / "debug"})["line"], 0);
}

TEST_F(Names, ComeFromASysroot) {
  SplitOffDebugFile();
  Do({"objcopy", "--add-gnu-debuglink=plugin.debug", library_});
  const fs::path copies = scratch_ / "root" + scratch_.path().string();
  const fs::path debug_files = scratch_ / "root/usr/lib/debug" + scratch_.path().string();
  for (const fs::path& folder : {copies, debug_files}) fs::create_directories(folder);
  fs::rename(scratch_ / "plugin.debug", debug_files / "plugin.debug");
  RecordPlugin();
  fs::rename(library_, copies / "my plugin.so");
  EXPECT_THAT(Leaker()["function"].get<std::string>(), HasSubstr("+0x"));
  EXPECT_EQ(Leaker({"--sysroot", scratch_ / "root"})["function"], "DecodeA");

  fs::copy_file(Program("libplugin_b.so"), copies / "my plugin.so",
                fs::copy_options::overwrite_existing);
  EXPECT_THAT(Leaker({"--sysroot", scratch_ / "root"})["function"].get<std::string>(),
              HasSubstr("+0x"));
}

TEST_F(Names, ComeFromTheFileThatDwzShares) {
  SKIP_UNLESS(IsInstalled("dwz"), "dwz");
  fs::copy_file(Program("libplugin_b.so"), scratch_ / "other.so");
  Do({"dwz", "-m", "common.debug", "-M", "/usr/lib/debug/.dwz/shop/common.debug", library_,
      "other.so"});
  environment_ = {{"LD_PRELOAD", kLibrary}, {"SEEP_OUTPUT", recording()}, {"SEEP_INTERVAL", "0"}};
  Do({Program("leaks"), "plugins_in_turn", library_});
  environment_.clear();
  EXPECT_THAT(Report()["warnings"].dump(), HasSubstr("common.debug, which was not found"));
  const std::string folder = scratch_ / "root/usr/lib/debug";
  fs::create_directories(folder + "/.dwz/shop");
  fs::rename(scratch_ / "common.debug", folder + "/.dwz/shop/common.debug");
  for (const Words& options :
       {Words{"--debug-dir", folder}, Words{"--sysroot", scratch_ / "root"}}) {
    EXPECT_THAT(Report(options)["warnings"].dump(), Not(HasSubstr("common.debug")));
    EXPECT_GT(Leaker(options)["line"], 0);
  }
}

// Whether libdw reads zstd depends on its release.
TEST_F(Names, AreNeverLostInSilence) {
  SKIP_UNLESS(Execute({"objcopy", "--compress-debug-sections=zstd", library_}).status == 0,
              "binutils 2.40");
  RecordPlugin();
  EXPECT_NE(Leaker().value("line", 0) > 0,
            Report()["warnings"].dump().find("zstd") != std::string::npos);
}

TEST_F(Names, AreSavedInTheRecording) {
  RecordPlugin();
  fs::remove(library_);
  EXPECT_EQ(Leaker()["function"], "DecodeA");
  EXPECT_GT(Leaker()["line"], 0);
}

TEST_F(Names, NeverComeFromAnotherBuild) {
  fs::copy_file(Program("leaks"), scratch_ / "service");
  environment_ = {{"LD_PRELOAD", kLibrary}, {"SEEP_OUTPUT", recording()}};
  Do({scratch_ / "service", "spike"});
  fs::copy_file(Program("leaks_not_pie"), scratch_ / "service",
                fs::copy_options::overwrite_existing);
  const Json report = Report({"--view", "live"});
  EXPECT_THAT(report["view"]["sites"][0]["site"].get<std::string>(),
              testing::StartsWith("service+0x"));
  EXPECT_THAT(report["warnings"].dump(), HasSubstr("has changed since the recording"));
}

TEST_F(Names, SurviveTheDeletionOfTheLibrary) {
  Record({Program("leaks"), "plugin", library_, "delete"});
  ExpectLeak(Report(), "DecodeA");
}

TEST_F(Names, SurviveTheReuseOfAnAddress) {
  // Several rounds, since now and then seep's own tables grow into the gap.
  Words command = {Program("leaks"), "plugins_in_turn"};
  for (int round = 0; round < 5; ++round) {
    command = command + Words{Program("libplugin_a.so"), Program("libplugin_b.so")};
  }
  std::istringstream lines(RecordExactly(command).out);
  const Words addresses(std::istream_iterator<std::string>{lines}, {});
  ASSERT_NE(std::ranges::adjacent_find(addresses), addresses.end()) << "no address was reused";
  EXPECT_EQ(BytesThrough("DecodeA"), (1 + 3 + 5 + 7 + 9) * 1024);
  EXPECT_EQ(BytesThrough("DecodeB"), (2 + 4 + 6 + 8 + 10) * 1024);
}

TEST_F(Names, AreTheSameHoweverTheLibraryWasBuilt) {
  SKIP_UNLESS(IsInstalled("clang++"), "clang++");
  for (const Words& build : std::vector<Words>{{"clang++", "-g"},
                                               {kCompiler, "-gdwarf-4", "-Wl,--build-id=none"},
                                               {kCompiler, "-g", "-flto", "-gz"}}) {
    Do(build + Words{"-std=c++20", "-O2", "-shared", "-fPIC", "-DDECODE=Rebuilt", "-I", kSource,
                     kSource + "/tests/programs/plugin.cc", "-o", library_});
    RecordPlugin();
    EXPECT_EQ(Leaker()["function"], "Rebuilt") << build[1];
    EXPECT_EQ(Leaker()["file"], kSource + "/tests/programs/plugin.cc") << build[1];
  }
}

}  // namespace
}  // namespace seep::test
