// Where resident memory is, and the advice that follows from it.
#include <fmt/core.h>

#include "tests/support/profiling.h"

namespace seep::test {
namespace {

namespace fs = std::filesystem;

constexpr double kMiB = 1 << 20;

class Ledgers : public Profiling {
 protected:
  void Run(const Words& command, const Words& options = {}) {
    output_ = Record(command, options);
    report_ = Report();
    ExpectExplained(report_);
    ExpectCensusAddsUp(recording());
  }
  double Part(const std::string& key) const { return report_["memory"]["parts"][key]; }
  double Resident() const { return report_["memory"]["rss"]; }

  Result output_;
  Json report_;
};

TEST_F(Ledgers, EachPartHoldsWhatTheProgramPutThere) {
  RecordExactly({Program("mappings"), "no_part"});
  const Json idle = Report()["memory"]["parts"];
  output_ = RecordExactly({Program("mappings"), "every_part"});
  report_ = Report();
  ExpectCensusAddsUp(recording());
  const auto by_kernel = [](const Result& run) {
    return 1024 * std::stod(run.out.substr(run.out.find(':') + 1));
  };
  EXPECT_NEAR(Resident(), by_kernel(output_), kMiB);
  // seep's own part depends on where the blocks lie, so its truth is what the process has gained.
  EXPECT_NEAR(Part("seep"),
              by_kernel(output_) - by_kernel(Execute({Program("mappings"), "every_part"})),
              kMiB / 2);

  const std::map<std::string, double> added = {
      {"malloc_live", 20},  {"allocator_retained", 16}, {"anonymous_mappings", 12},
      {"shared_memory", 8}, {"mapped_files", 6},        {"thread_stacks", 4},
      {"unexplained", 3}};
  for (const auto& [key, bytes] : idle.items()) {
    const double truth = added.contains(key) ? added.at(key) * kMiB : 0;
    if (key == "seep") continue;
    EXPECT_NEAR(Part(key) - bytes.get<double>(), truth, kMiB / 2) << key;
  }
  for (const auto& [key, mib] : added) EXPECT_TRUE(idle.contains(key)) << key;
}

TEST_F(Ledgers, FragmentationIsTheAllocatorsAndNoLeak) {
  Run({Program("mappings"), "fragmented"});
  EXPECT_EQ(report_["verdict"], "none");
  EXPECT_GT(Part("allocator_retained"), 0.9 * Resident());
  EXPECT_THAT(output_.err, HasSubstr("Not a leak: retained by the allocator"));
  for (const char* advice : {"MALLOC_ARENA_MAX", "malloc_trim", "--allocator jemalloc"}) {
    EXPECT_THAT(output_.err, HasSubstr(advice));
  }
  const Json& history = report_["memory"]["history"];
  EXPECT_LT(history["seconds"].front(), history["seconds"].back());
  EXPECT_EQ(history["parts"]["allocator_retained"].back(), Part("allocator_retained"));
}

TEST_F(Ledgers, TheHeadersOfTinyBlocksAreInUse) {
  Run({Program("mappings"), "tiny_blocks"}, {"--interval", "4k"});
  EXPECT_NEAR(Part("malloc_live"), 32 * kMiB, 4 * kMiB);
  EXPECT_LT(Part("unexplained"), kMiB / 8);
  EXPECT_THAT(output_.err, Not(HasSubstr("Not a leak")));
}

TEST_F(Ledgers, ABlockThatIsOnlyReadHidesNothing) {
  Run({Program("mappings"), "untouched_block"}, {"--interval", "16k"});
  EXPECT_NEAR(Part("malloc_live"), 2 * kMiB, kMiB);
  EXPECT_NEAR(Part("allocator_retained"), 127 * kMiB, 2 * kMiB);
  EXPECT_THAT(output_.err, HasSubstr("malloc has handed out 1.0 GiB"));
}

TEST_F(Ledgers, BlocksThatAreMadeInaccessibleStayInUse) {
  Run({Program("mappings"), "protected_blocks"});
  EXPECT_GT(Part("malloc_live"), 90 * kMiB);
}

TEST_F(Ledgers, ThreadsThatEndDoNotEndTheRun) {
  Run({Program("mappings"), "draining_threads"});
  EXPECT_GT(Part("malloc_live"), 94 * kMiB);
}

TEST_F(Ledgers, HugePagesAreAsTheKernelCountsThem) {
  Run({Program("mappings"), "huge_pages"});
  const Json& huge = report_["memory"]["huge_pages"];
  SKIP_UNLESS(huge.contains("transparent"), "Linux 6.7");
  const double kib = std::stod(output_.out.substr(output_.out.find(':') + 1));
  EXPECT_NEAR(huge["transparent"].get<double>(), 1024 * kib, 4 * kMiB);
  EXPECT_EQ(Part("anonymous_mappings"), 66 * kMiB);
}

class LedgersOfAllocators
    : public Ledgers,
      public testing::WithParamInterface<std::pair<const char*, std::string>> {};

TEST_P(LedgersOfAllocators, TheirOwnMappingsAreNotCountedAgain) {
  const auto& [name, library] = GetParam();
  SKIP_UNLESS(!library.empty(), name);
  Run({Program("mappings"), "middles"}, {"--allocator", name});
  EXPECT_THAT(report_["process"]["allocator"].dump(), HasSubstr(name));
  ExpectLeak(report_, "LeakMiddles");
  EXPECT_EQ(Part("anonymous_mappings"), kLeakBytes);
  EXPECT_EQ(Report({"--view", "live", "--kind", "mapping"})["view"]["bytes"], kLeakBytes);
  EXPECT_NEAR(Part("malloc_live"), 59 * kMiB, 4 * kMiB);
}

INSTANTIATE_TEST_SUITE_P(Ledgers, LedgersOfAllocators,
                         testing::Values(std::pair("jemalloc", kJemalloc),
                                         std::pair("tcmalloc", kTcmalloc),
                                         std::pair("mimalloc", kMimalloc)),
                         [](const auto& test) { return test.param.first; });

TEST_F(Ledgers, AnAllocatorThatIsNotThereIsRefusedBeforeTheCommandRuns) {
  WriteFile(scratch_ / "notes.txt", "text");
  for (const auto& [name, cause] :
       {std::pair("jemaloc", "give jemalloc"), std::pair("notes.txt", "not a shared library")}) {
    EXPECT_THAT(Record({"touch", "ran"}, {"--allocator", name}, 1).err, HasSubstr(cause));
  }
  EXPECT_FALSE(fs::exists(scratch_ / "ran"));
}

TEST_F(Ledgers, SaysWhenACgroupsLimitIsReached) {
  // Whichever group and version this process is in, the limit at the root applies.
  fs::create_directories(scratch_ / "cgroup/memory");
  for (const char* file : {"cgroup/memory.max", "cgroup/memory/memory.limit_in_bytes"})
    WriteFile(scratch_ / file, "2147483648\n");
  for (const char* file : {"cgroup/memory.current", "cgroup/memory/memory.usage_in_bytes"})
    WriteFile(scratch_ / file, "1073741824\n");
  environment_["SEEP_CGROUP_ROOT"] = scratch_ / "cgroup";
  Run({Program("leaks"), "malloc"});
  const Json& cgroup = report_["memory"]["cgroup"];
  EXPECT_EQ(cgroup["limit"], 2048 * kMiB);
  const double expected = 1024 * kMiB / report_["suspects"].at(0)["bytes_per_second"].get<double>();
  EXPECT_NEAR(cgroup["seconds_left"].get<double>(), expected, expected / 20);
  EXPECT_THAT(
      output_.err,
      HasSubstr("1.0 GiB of its 2.0 GiB memory limit. At this rate the limit is reached in"));

  Run({Program("leaks"), "none"});
  EXPECT_FALSE(report_["memory"]["cgroup"].contains("seconds_left"));
}

TEST_F(Ledgers, WithoutProcThereIsAReportAndAWarning) {
  const Words alone = {"unshare", "--user", "--map-root-user", "--mount"};
  SKIP_UNLESS(Execute(alone + Words{"true"}).status == 0, "user namespaces");
  const std::string script = fmt::format(
      "mount -t tmpfs none /proc && SEEP_OUTPUT=run.seep LD_PRELOAD='{}' exec '{}' middles",
      kLibrary, Program("mappings"));
  ASSERT_EQ(Execute(alone + Words{"sh", "-c", script}).status, 0);
  const Json report = Report();
  EXPECT_EQ(report["suspects"].at(0)["bytes"], kLeakBytes);
  EXPECT_EQ(report["memory"]["rss"], 0);
  EXPECT_THAT(report["warnings"].dump(),
              HasSubstr("no breakdown of resident memory, because /proc"));
  EXPECT_THAT(Execute({kSeep, "report", recording()}).out, Not(HasSubstr("at end")));
}

}  // namespace
}  // namespace seep::test
