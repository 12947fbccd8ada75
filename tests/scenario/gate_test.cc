// --fail-on-leak and suppressions, as a user's CI has them.
#include <csignal>

#include "tests/support/reporting.h"

namespace seep::test {
namespace {

constexpr int kLeak = 23;
constexpr int kNoVerdict = 24;

class Gate : public Reporting {
 protected:
  int StatusOf(const Words& options) const {
    return Execute(Words{kSeep, "report"} + options + Words{kMallocLeak}).status;
  }
  int StatusWith(const std::string& suppressions) const {
    return StatusOf({"--fail-on-leak", "--suppressions", Save("known", suppressions)});
  }
};

TEST_F(Gate, AReportFailsOnALeakOfTheGivenSize) {
  EXPECT_EQ(StatusOf({}), 0);
  EXPECT_EQ(StatusOf({"--fail-on-leak"}), kLeak);
  EXPECT_EQ(StatusOf({"--fail-on-leak=40000k"}), kLeak);
  EXPECT_EQ(StatusOf({"--fail-on-leak=40001k"}), 0);
  EXPECT_EQ(StatusOf({"--fail-on-leak", "1 GB"}), 0);
  EXPECT_EQ(StatusOf({"--fail-on-leak=lots"}), 2);
  EXPECT_EQ(StatusOf({"--fail-on-leak", "-o", "page.html"}), kLeak);
  EXPECT_THAT(ReadFile(scratch_ / "page.html"), HasSubstr("LeakHeaders"));
  for (const char* text : {"1M", "1", "TRUE", "yes"}) {
    environment_["SEEP_FAIL_ON_LEAK"] = text;
    EXPECT_EQ(StatusOf({}), kLeak) << text;
  }
  for (const char* text : {"False", "OFF", "0"}) {
    environment_["SEEP_FAIL_ON_LEAK"] = text;
    EXPECT_EQ(StatusOf({}), 0) << text;
  }
  EXPECT_EQ(StatusOf({"--fail-on-leak"}), kLeak);
}

TEST_F(Gate, ARunFailsOnALeakInAnyOfItsProcesses) {
  const std::string both = R"("$0" none & "$0" malloc; wait)";
  EXPECT_THAT(Record({"sh", "-c", both, Program("leaks")}, {"--fail-on-leak"}, kLeak).err,
              HasSubstr("--fail-on-leak fails"));
}

TEST_F(Gate, ARunPassesWithAKnownLeak) {
  const Words options{"--fail-on-leak", "--suppressions", Save("known", "LeakHeaders\n")};
  EXPECT_THAT(Record({Program("leaks"), "malloc"}, options).err,
              HasSubstr("apart from what is suppressed"));
}

TEST_F(Gate, TheCommandsOwnFailureComesFirst) {
  Record({Program("leaks"), "killed"}, {"--fail-on-leak"}, 128 + SIGKILL);
  Record({"sh", "-c", "exit 7"}, {"--fail-on-leak"}, 7);
}

TEST_F(Gate, WhatCannotBeSeenDoesNotPassForClean) {
  Record({Program("churn_static"), "1", "0"}, {"--fail-on-leak"}, kNoVerdict);
  EXPECT_EQ(Execute({kSeep, "report", "--fail-on-leak", Save("one moment", "main 1\n")}).status,
            kNoVerdict);
  EXPECT_EQ(StatusOf({"--fail-on-leak", "--focus", "Typo"}), kNoVerdict);
  EXPECT_THAT(Record({"true"}, {"--fail-on-leak"}).err, HasSubstr("a leak is not ruled out"));
}

TEST_F(Gate, ASuppressionMatchesAnyFrameByFunctionFileOrModule) {
  const std::string site = JsonOf({kMallocLeak})["suspects"][0]["site"];
  for (const std::string& text :
       Words{"LeakHeaders", "Leak*", "Serve", "leaks.cc", "leak:akHead", site,
             "\xEF\xBB\xBF# known\r\n\r\n  LeakHeaders  # until the next release\r\n"}) {
    EXPECT_EQ(StatusWith(text), 0) << text;
  }
  for (const char* text : {"", "Leak", "DecoyCache", "^Headers", "leaks.cc:1", "# LeakHeaders"}) {
    EXPECT_EQ(StatusWith(text), kLeak) << text;
  }
}

TEST_F(Gate, WhatIsSuppressedIsStillListed) {
  const Json report = JsonOf({kMallocLeak, "--suppressions", Save("known", "Leak*\n")});
  EXPECT_EQ(report["verdict"], "none");
  ExpectNoSuspect(report);
  EXPECT_EQ(report["suppressed"].at(0)["bytes"], kLeakBytes);
  EXPECT_EQ(report["suppressed"].at(0)["suppression"], "Leak*");
  EXPECT_THAT(Seep({"report", kMallocLeak, "--suppressions", Save("known", "LeekHeaders")}),
              HasSubstr("match no leak: LeekHeaders"));
}

TEST_F(Gate, ABadSuppressionsFileIsFoundBeforeTheCommandRuns) {
  EXPECT_THAT(Refusal({"run", "--suppressions", Save("known", "f\nleak:\n"), "--", "echo", "ran"}),
              HasSubstr("known:2: the pattern is empty"));
  EXPECT_THAT(Refusal({"run", "--suppressions", "absent", "--", "echo", "ran"}),
              HasSubstr("cannot open absent"));
}

}  // namespace
}  // namespace seep::test
