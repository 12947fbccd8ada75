// Programs that are linked with musl, as in Alpine's images.
#include "tests/support/inspecting.h"
#include "tests/support/plain_c.h"

namespace seep::test {
namespace {

class Musl : public WithService<Profiling> {
 protected:
  void SetUp() override { SKIP_UNLESS(std::filesystem::exists(program_), "musl-dev"); }

  const std::string program_ = Program("plain_c_on_musl");
};

TEST_F(Musl, ALeakInsideLibcHasItsLineAndTheLedgerAddsUp) {
  Record({program_, "leak", "3"});
  const Json report = Report();
  ExpectLeak(report, SiteOfLeakedNames());
  ExpectExplained(report);
  EXPECT_EQ(report["process"]["program"], "plain_c_on_musl");
}

TEST_F(Musl, AHealthyProgramIsCleared) {
  Record({program_, "healthy"});
  EXPECT_EQ(Report()["verdict"], "none");
}

TEST_F(Musl, ALeakBetweenCoarseSamplesIsNeitherClearedNorCalledFree) {
  for (const char* interval : {"16m", "1g"}) {
    Record({program_, "leak"}, {"--interval", interval});
    const Json report = Report();
    EXPECT_NE(report["verdict"], "none") << interval;
    EXPECT_THAT(report.dump(), Not(HasSubstr("was freed by the program"))) << interval;
  }
}

TEST_F(Musl, EachCallCountsOnce) {
  RecordExactly({program_, "healthy"});
  EXPECT_EQ(BytesThrough("UseEveryFunction", "allocated"), 500 * (30000 + 30000 + 60000 + 200000));
  EXPECT_EQ(BytesThrough("UseEveryFunction"), 0);
}

TEST_F(Musl, StacksAreWholeThoughLibcHasNoUnwindTables) {
  RecordExactly({program_, "through_libc"});
  ExpectWholeStacksThroughLibc(StacksThrough("", "allocated"));
  EXPECT_THAT(StacksThrough("InHandler"), ElementsAre(testing::Key(HasSubstr("BySignal;"))));
}

TEST_F(Musl, TheRecordingEndsBeforeTheExitHandlers) {
  RecordExactly({program_, "keep"});
  EXPECT_EQ(BytesThrough("KeepUntilExit"), 3 << 20);
}

TEST_F(Musl, AThreadThatIsCancelledAtOnceCleansUpOnAMisalignedStack) {
  RecordExactly({program_, "cancel"});
  EXPECT_EQ(BytesThrough("CleanUp"), 70000);
  UseRealClock();
  Record({program_, "cancel"}, {"-e", "memory,cpu,wall,lock"});
}

TEST_F(Musl, AProgramFromMuslGccHasStacksThoughItsUnwindTablesHaveNoIndex) {
  RecordExactly({program_ + "_without_index", "through_libc"});
  ExpectWholeStacksThroughLibc(StacksThrough("", "allocated"));
}

TEST_F(Musl, AStubOfGlibcsLookupIsNotUsed) {
  RecordExactly({program_ + "_with_stub", "through_libc"});
  ExpectWholeStacksThroughLibc(StacksThrough("", "allocated"));
}

TEST_F(Musl, AForkedChildOfAProgramThatAShellStartsIsRecorded) {
  EXPECT_THAT(Record({"sh", "-c", "\"$0\" fork && true", program_}).err,
              HasSubstr(SiteOfLeakedNames()));
}

TEST_F(Musl, CpuTimeInLibcHasItsCallersAndThreadsCanStillBeCancelled) {
  UseRealClock();
  Record({program_, "sort", "2"}, {"-e", "cpu"});
  EXPECT_GT(BytesThrough("SortRecords", ""), 0.9 * BytesThrough("", ""));
  Record({program_, "sort", "2"}, {"-e", "wall"});
  EXPECT_THAT(StacksThrough("AwaitCondition", ""), Not(IsEmpty()));
}

TEST_F(Musl, AnAttachSeesCallsThroughStoredPointers) {
  for (const char* threads : {"0", "2"}) {
    SCOPED_TRACE(threads);
    StartService({program_, "when_told", threads});
    for (int round = 0; round < 2; ++round) {
      AttachWhileServing();
      const Json report = Report();
      ExpectLeak(report, SiteOfLeakedNames());
      EXPECT_THAT(report["warnings"].dump(), Not(HasSubstr("imports")));
    }
    ExpectUnharmed(128 + SIGTERM);
  }
}

TEST_F(Musl, AnAttachLeavesNoBlockThatLooksLost) {
  StartService({program_, "when_told"});
  Interrupt(*StartAttach());
  EXPECT_EQ(InspectAsJson(Pid())["inspection"]["lost_bytes"], 0);
}

TEST_F(Musl, AnAttachReachesIntoAContainer) {
  SKIP_UNLESS(CanContain(), "root, and namespaces");
  const std::string pid = StartContained(program_, "true", {"./plain_c_on_musl", "when_told"});
  AttachWhileServing({}, pid);
  ExpectLeak(Report(), SiteOfLeakedNames());
}

TEST_F(Musl, InspectFindsItsBlocksAndWhatHoldsThem) {
  StartService({program_, "grow"});
  const Json report = InspectAsJson(Pid());
  EXPECT_EQ(report["inspection"]["allocators"], Json({"musl"}));
  const auto orders = std::ranges::find(report["groups"], Json({"open_orders"}),
                                        [](const Json& group) { return group["held_by"]; });
  ASSERT_NE(orders, report["groups"].end()) << report["groups"];
  EXPECT_EQ((*orders)["blocks"], 20000);
  EXPECT_NEAR(GroupOf(report, "text")["lost_bytes"].get<double>(), 5000 * 2048, 50 * 2048);
  EXPECT_LT(report["memory"]["parts"]["unexplained"], 256 << 10);
}

}  // namespace
}  // namespace seep::test
