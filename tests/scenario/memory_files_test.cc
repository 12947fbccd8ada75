// Memory behind descriptors is charged to the line that opened them.
#include "tests/support/profiling.h"

namespace seep::test {
namespace {

using MemoryFiles = Profiling;

TEST_F(MemoryFiles, AreChargedToTheLineThatOpenedThem) {
  for (const auto& [mode, site] : {std::pair("memfd", "LeakMemfd"),
                                   {"duplicate", "LeakDuplicate"},
                                   {"deleted", "LeakDeleted"},
                                   {"segment", "LeakSegment"}}) {
    SCOPED_TRACE(mode);
    Record({Program("memory_files"), mode});
    const Json report = Report();
    ASSERT_EQ(report["suspects"].size(), 1) << report.dump(1);
    const Json& suspect = report["suspects"][0];
    EXPECT_THAT(suspect["stack"].dump(), HasSubstr(site));
    EXPECT_EQ(suspect["kind"], "memory_file");
    // The last sweep is exact, but the program has removed its segments by then.
    const bool is_removed = mode == std::string("segment");
    EXPECT_NEAR(suspect["bytes"].get<double>(), kLeakBytes, is_removed ? kLeakBytes / 16 : 0);
    EXPECT_EQ(report["memory"]["memory_files"], is_removed ? 0 : kLeakBytes);
  }
}

TEST_F(MemoryFiles, ThatAreClosedAreNoLeak) {
  Record({Program("memory_files"), "none"});
  EXPECT_EQ(Report()["verdict"], "none");
}

TEST_F(MemoryFiles, ThatAreMappedCountOnlyAsMappings) {
  Record({Program("memory_files"), "mapping"});
  const Json report = Report();
  ExpectLeak(report, "LeakMapping");
  EXPECT_EQ(report["memory"]["memory_files"], 0);
}

TEST_F(MemoryFiles, WhatGrowsInTheCgroupBesideTheProcessIsNamed) {
  std::filesystem::create_directories(scratch_ / "cgroup/memory");
  for (const char* file : {"cgroup/memory.max", "cgroup/memory/memory.limit_in_bytes"})
    WriteFile(scratch_ / file, "2147483648\n");
  for (const char* file : {"cgroup/memory.current", "cgroup/memory/memory.usage_in_bytes",
                           "cgroup/memory.stat", "cgroup/memory/memory.stat"})
    WriteFile(scratch_ / file, "");
  environment_["SEEP_CGROUP_ROOT"] = scratch_ / "cgroup";
  Record({Program("memory_files"), "cgroup"});
  const std::string warnings = Report()["warnings"].dump();
  EXPECT_THAT(warnings, testing::ContainsRegex("outside this process: [34].. MiB in tmpfs"));
  EXPECT_THAT(warnings, Not(HasSubstr("other processes")));
}

}  // namespace
}  // namespace seep::test
