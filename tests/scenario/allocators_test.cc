// The hooks and the verdict, on each allocator.
#include "tests/support/profiling.h"

namespace seep::test {
namespace {

class Allocators : public Profiling, public testing::WithParamInterface<std::string> {
 protected:
  void SetUp() override {
    SKIP_UNLESS(std::filesystem::exists(Program("leaks")), "the static allocators");
    if (GetParam() == "glibc" || IsLinked()) return;
    const std::map<std::string, std::string> paths = {
        {"jemalloc", kJemalloc}, {"tcmalloc", kTcmalloc}, {"mimalloc", kMimalloc}};
    SKIP_UNLESS(!paths.at(GetParam()).empty(), GetParam());
    environment_["LD_PRELOAD"] = paths.at(GetParam());
  }

  static bool IsLinked() { return GetParam().starts_with("with_"); }
  static std::string Name() { return GetParam().substr(GetParam().find('_') + 1); }
  static std::string Program(const std::string& name) {
    return test::Program(IsLinked() ? name + "_" + GetParam() : name);
  }

  static bool HasMallocx() { return Name() == "jemalloc"; }
  static std::vector<int> KeptSizes() {
    std::vector<int> sizes = {1024};
    for (int size = 1001; size <= (HasMallocx() ? 1020 : 1017); ++size) sizes.push_back(size);
    return sizes;
  }
  static std::map<int, Json> KeptSites(const Json& report) {
    std::map<int, Json> sites;
    for (const Json& site : report["view"]["sites"]) {
      const std::string name = site["site"];
      if (name.starts_with("Keep")) sites[std::stoi(name.substr(4))] = site;
    }
    return sites;
  }
};

TEST_P(Allocators, EveryEntryPointIsExactToTheByte) {
  RecordExactly({Program("entry_points")});
  const Json report = Report({"--view", "live"});
  EXPECT_THAT(report["process"]["allocator"].get<std::string>(),
              HasSubstr(GetParam() == "glibc" ? "libc.so" : Name()));
  const auto sites = KeptSites(report);
  EXPECT_EQ(sites.size(), KeptSizes().size() + 1);
  for (const auto& [size, site] : sites) {
    EXPECT_EQ(site["bytes"], size);
    EXPECT_EQ(site["blocks"], 1) << size;
    EXPECT_EQ(site["bytes_error"], 0) << size;
  }
  EXPECT_EQ(BytesThrough("DropByC") + BytesThrough("DropByOperators"), 0);
  EXPECT_EQ(BytesThrough("DropByC", "allocated"),
            2001 + 2002 + 2003 + 2048 + (HasMallocx() ? 2005 + 2006 : 0));
  EXPECT_EQ(BytesThrough("DropByOperators", "allocated"),
            2010 + 2011 + 2012 + 2013 + 2014 + 2015 + 2016 + 2017 + 2 * 2048 + 2020 + 2021);
}

// A nested call that was counted too would double a site.
TEST_P(Allocators, EveryEntryPointIsUnbiasedWhenSampled) {
  constexpr int kRounds = 5000;
  constexpr double kInterval = 8192;
  Record({Program("entry_points"), std::to_string(kRounds)}, {"--interval", "8k"});
  const auto sites = KeptSites(Report({"--view", "live"}));
  for (const int size : KeptSizes()) {
    const double truth = size * kRounds;
    EXPECT_NEAR(sites.at(size)["bytes"].get<double>(), truth, 5.5 * std::sqrt(kInterval * truth))
        << size;
  }
  EXPECT_EQ(BytesThrough("DropByC") + BytesThrough("DropByOperators"), 0);
}

TEST_P(Allocators, NamesTheLineThatLeaks) {
  Record({Program("leaks"), "malloc"});
  const Json report = Report();
  ExpectLeak(report, SiteAt("LeakHeaders", "tests/programs/leaks.cc"));
  ExpectExplained(report);
}

TEST_P(Allocators, FollowsBlocksAcrossThreads) {
  Record({Program("leaks"), "cross_thread"});
  ExpectLeak(Report(), "ProduceMessage");
}

// Debian's mimalloc is built as C, and aborts where the others throw.
TEST_P(Allocators, NewFailsAsItDoesWithoutSeep) {
  const Words command = {Program("odd_places"), "new_handler"};
  const int status = Execute(command).status;
  Record(command, {"--interval", "0"}, status);
  EXPECT_EQ(BytesThrough("KeepBlock"), status == 0 ? 777 : 0);
}

TEST_P(Allocators, SurvivesAStormOfForks) {
  UseRealClock();
  Record({Program("life_cycle"), "fork_storm"}, {"--interval", "1k"});
  EXPECT_EQ(BytesThrough("LeakInWorker"), 80 * 1024);
  EXPECT_THAT(scratch_.Files(), ElementsAre("run.seep"));
}

using SharedAllocators = Allocators;

TEST_P(SharedAllocators, WorkWhenPreloadedInTheWrongOrder) {
  std::string& preload = environment_["LD_PRELOAD"];
  preload = (preload.empty() ? "libc.so.6" : preload) + ":" + kLibrary;
  environment_["SEEP_OUTPUT"] = recording();
  ASSERT_EQ(Execute({Program("leaks_not_pie"), "plugin", Program("libplugin_a.so")}).status, 0);
  const Json report = Report();
  ExpectLeak(report, "DecodeA");
  EXPECT_THAT(report["warning_keys"], Not(testing::Contains("patched_imports")));
}

// mimalloc has a strdup of its own.
TEST_P(SharedAllocators, CopiesOfTextsAreSeen) {
  Record({Program("bypasses"), "copy_texts"});
  ExpectLeak(Report(), "LeakText");
}

INSTANTIATE_TEST_SUITE_P(All, Allocators,
                         testing::Values("glibc", "jemalloc", "tcmalloc", "mimalloc",
                                         "with_jemalloc", "with_tcmalloc"),
                         [](const auto& row) { return row.param; });
INSTANTIATE_TEST_SUITE_P(All, SharedAllocators,
                         testing::Values("glibc", "jemalloc", "tcmalloc", "mimalloc"),
                         [](const auto& row) { return row.param; });

}  // namespace
}  // namespace seep::test
