// The verdict's evidence, from programs that really run.
#include <csignal>

#include "tests/support/events.h"
#include "tests/support/reporting.h"

namespace seep::test {
namespace {

using Traffic = Reporting;
using testing::Contains;

TEST_F(Traffic, MemoryThatRisesWithTheLoadIsCleared) {
  const Result run = Record({Program("traffic"), "ramp"}, {"--interval", "0", "--fail-on-leak"});
  EXPECT_EQ(Report()["verdict"], "none") << run.err;
  EXPECT_THAT(run.err, HasSubstr("follows the load"));
}

TEST_F(Traffic, ALeakUnderAFallingLoadIsFoundAndSized) {
  const Result run = RecordExactly({Program("traffic"), "tide"});
  const Json report = Report();
  EXPECT_EQ(report["verdict"], "leak") << run.err;
  const Json& suspect = report["suspects"].at(0);
  EXPECT_THAT(suspect["evidence"], Contains("outlives"));
  EXPECT_NEAR(suspect["bytes"].get<double>() / std::stod(run.out), 1, 0.05);
  EXPECT_THAT(suspect["reason"].get<std::string>(), HasSubstr("of its blocks are freed within"));
}

TEST_F(Traffic, AKilledProcessHasAScanThatNobodyAskedFor) {
  Process service({Program("traffic"), "lose_and_keep"},
                  {scratch_.path(), {{"LD_PRELOAD", kLibrary}, {"SEEP_OUTPUT", recording()}}});
  AwaitRecordedSeconds(3);
  kill(service.pid(), SIGKILL);
  service.Wait();
  const Json report = Report();
  EXPECT_EQ(report["scan"]["automatic"], true);
  EXPECT_THAT(RowOf(report["suspects"], "site", "LoseReply ")["evidence"], Contains("lost"));
  const Json kept = RowOf(report["suspects"], "site", "KeepReply ");
  EXPECT_THAT(kept["evidence"], ElementsAre("growth"));
  EXPECT_EQ(kept["lost_share"], 0);
}

TEST_F(Traffic, SurvivorsInACacheOfOneSizeAreNoLeak) {
  const Result run = RecordExactly({Program("traffic"), "promote"});
  EXPECT_EQ(Report()["verdict"], "none") << run.err;
}

TEST_F(Traffic, AFewLostBlocksNeitherConvictNorClear) {
  Record({Program("traffic"), "lose_a_few"}, {"--references"});
  const Json report = Report();
  EXPECT_THAT(report["warning_keys"], Contains("may_be_lost"));
  EXPECT_EQ(report["verdict"], "undecided");
}

TEST_F(Traffic, GrowthAloneIsUndecidedButFailsTheGate) {
  environment_["SEEP_REFERENCES"] = "0";
  const Result run = Record({Program("traffic"), "raw_exit"}, {"--fail-on-leak"}, 23);
  const Json report = Report();
  EXPECT_EQ(report["verdict"], "undecided");
  EXPECT_FALSE(report.contains("scan"));
  ExpectLeak(report, "KeepReply");
  EXPECT_THAT(run.err, Not(HasSubstr("was freed"))) << "it ended by _exit, and freed nothing";
}

TEST_F(Traffic, OneLostBlockFailsTheGateIfEveryBlockIsRecorded) {
  const Words options{"--interval", "0", "--references", "--fail-on-leak"};
  Record({Program("traffic"), "one_block"}, options, 23);
  const Json suspects = Report()["suspects"];
  ASSERT_EQ(suspects.size(), 1);
  EXPECT_THAT(suspects[0]["site"].get<std::string>(), HasSubstr("ParseHeader"));
  EXPECT_EQ(suspects[0]["bytes"], 100);
  Record({Program("traffic"), "no_block"}, options, 0);
}

}  // namespace
}  // namespace seep::test
