// seep's hooks run in the midst of libc, the loader and the allocator, and get in the way of none.
#include <fmt/core.h>

#include <regex>

#include "tests/support/attaching.h"

namespace seep::test {
namespace {

class Entanglements : public WithService<Profiling> {
 protected:
  Entanglements() { UseRealClock(); }

  void ExpectKept(const Words& mode, const Words& options = {},
                  const std::string& program = "entanglements") const {
    Record(Words{Program(program)} + mode, Words{"--interval", "0"} + options);
    EXPECT_EQ(BytesThrough("KeepBlock"), 777) << testing::PrintToString(options);
  }
  static Words Allocators() { return {kJemalloc, kTcmalloc, kMimalloc}; }
  static bool HasAllocators() { return std::ranges::count(Allocators(), "") == 0; }
};

TEST_F(Entanglements, BlocksFromBeforeTheFirstConstructorCanBeResizedAndFreed) {
  ExpectKept({"bootstrap"});
  EXPECT_EQ(BytesThrough("AllocateFirst") + BytesThrough("Bootstrap;realloc"), 0);
}

TEST_F(Entanglements, AStubForMallocIsNotTakenForTheRealOne) {
  SKIP_UNLESS(HasAllocators(), "jemalloc, tcmalloc and mimalloc");
  ExpectKept({"address_of_malloc"}, {}, "entanglements_not_pie");
  for (const std::string& allocator : Allocators()) {
    ExpectKept({"address_of_malloc"}, {"--allocator", allocator}, "entanglements_not_pie");
    environment_ = {{"LD_PRELOAD", fmt::format("{}:{}", allocator, kLibrary)}};
    EXPECT_EQ(Execute({Program("entanglements_not_pie"), "address_of_malloc"}).status, 0)
        << allocator;
    environment_.clear();
  }
}

TEST_F(Entanglements, MappingUnderTheAllocatorsLockDoesNotDeadlock) {
  SKIP_UNLESS(HasAllocators() && std::filesystem::exists(Program("entanglements_with_jemalloc")),
              "jemalloc, tcmalloc and mimalloc");
  for (const std::string& allocator : Allocators())
    ExpectKept({"growth"}, {"--allocator", allocator});
  for (const char* program : {"entanglements_with_jemalloc", "entanglements_with_tcmalloc"})
    ExpectKept({"growth"}, {}, program);
}

TEST_F(Entanglements, DynamicThreadStorageDoesNotReenterTheHooks) {
  ExpectKept({"thread_storage", Program("libdynamic_storage.so")});
}

TEST_F(Entanglements, AttachingWithNoStaticThreadStorageLeftIsRefusedCleanly) {
  SKIP_UNLESS(geteuid() == 0, "root");
  StartService({Program("entanglements"), "no_static_storage", Program("libstatic_storage_128.so"),
                Program("libstatic_storage_8.so")});
  EXPECT_THAT(Attach("0.1", 1).err, HasSubstr("optional_static_tls"));
  ExpectUnharmed();
}

TEST_F(Entanglements, UnwindTablesThatAJitRegistersDoNotDeadlock) {
  ExpectKept({"register_frames"});
}

TEST_F(Entanglements, AThreadMayAskForItsStackBeforeAllElse) {
  ExpectKept({"ask_for_stack_first"});
}

TEST_F(Entanglements, ErrorPathsTakeNoLockOfLibc) {
  ExpectKept({"hold_streams"}, {"--snapshot-signal", "USR1"});
}

TEST_F(Entanglements, ChildrenThatShareTheParentsMemoryLeaveItsTablesAlone) {
  ExpectKept({"spawn"});
  EXPECT_THAT(scratch_.Files(), ElementsAre("run.seep"));
}

TEST_F(Entanglements, BlocksPassThroughADeeplyBoundLibrary) {
  ExpectKept({"deep_binding", Program("libplugin_a.so")});
  EXPECT_EQ(BytesThrough("DeepBinding;malloc"), 0);
  EXPECT_EQ(BytesThrough("DeepBinding;malloc", "allocated"), 1000 * 1234);
  EXPECT_EQ(BytesThrough("Swap;malloc", "allocated"), 1000 * 1234);
}

TEST_F(Entanglements, AReadOnlyImportTableIsReadOnlyAgainAfterPatching) {
  SKIP_UNLESS(geteuid() == 0, "root");
  StartService({Program("running_bound"), "leak"});
  const auto own_pages = [this] {
    return Execute({"grep", "-E", "running_bound|libc\\.so|libstdc", "/proc/" + Pid() + "/maps"})
        .out;
  };
  const std::string before = own_pages();
  Execute({kSeep, "attach", Pid(), "--background", "-o", recording()});
  Resume(service_->pid());
  WaitUntil([this] { return BytesThrough("LeakOrder") > 0; });
  EXPECT_EQ(own_pages(), before);
  Execute({kSeep, "detach", Pid()});
  EXPECT_EQ(own_pages(), before);
  ExpectUnharmed();
}

using Symptoms = Profiling;

TEST_F(Symptoms, SeepDoesNotChangeThem) {
  const Words fragmented{Program("mappings"), "fragmented"};
  const double plain = Execute(fragmented).peak_bytes;
  environment_ = {{"LD_PRELOAD", kLibrary}, {"SEEP_OUTPUT", recording()}};
  const double added = Execute(fragmented).peak_bytes - plain;
  EXPECT_NEAR(added, Report()["memory"]["parts"]["seep"].get<double>(), 3e6);
  EXPECT_LT(added, 8e6);
}

// What GCC 12 makes of them, and a few more for other compilers.
TEST_F(Entanglements, UnsampledCallsStayShortAndWriteNothingShared) {
  SKIP_UNLESS(std::filesystem::exists(Program("hot_paths")), "x86-64");
  environment_ = {{"LD_PRELOAD", kLibrary}, {"SEEP_INTERVAL", "1G"}};
  const Result result = Execute({Program("hot_paths")});
  ASSERT_EQ(result.status, 0) << result.out;
  for (const auto& [call, most] : std::map<std::string, int>{{"malloc", 9},
                                                             {"free", 11},
                                                             {"calloc", 23},
                                                             {"realloc", 29},
                                                             {"new", 31},
                                                             {"delete", 13}}) {
    std::smatch match;
    ASSERT_TRUE(std::regex_search(result.out, match, std::regex("\\b" + call + " ([1-9][0-9]*)")))
        << result.out;
    EXPECT_LE(std::stoi(match[1]), most) << call;
  }
}

}  // namespace
}  // namespace seep::test
