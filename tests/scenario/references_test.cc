// Whether what leaks is lost, or still referenced.
#include <csignal>

#include "tests/support/attaching.h"
#include "tests/support/events.h"
#include "tests/support/reporting.h"

namespace seep::test {
namespace {

class References : public WithService<Reporting> {
 protected:
  static Json SiteOf(const Json& report, const std::string& function) {
    return RowOf(report["suspects"], "site", function + " ");
  }

  // A few blocks may still have a pointer in a register or on the stack.
  static void ExpectHeld(const Json& report, const std::string& function,
                         const std::string& referrer, double share = 1) {
    EXPECT_NEAR(ShareHeldBy(SiteOf(report, function), referrer), share, 0.02) << function;
  }

  void ExpectEveryKind() const {
    Record({Program("references"), "every_kind"}, {"--references", "--interval", "0"});
    const Json report = Report();
    ExpectHeld(report, "Lose", "nothing");
    ExpectHeld(report, "LoseWithPointerToItself", "nothing");
    ExpectHeld(report, "LoseParent", "nothing");
    ExpectHeld(report, "Child", "lost_block");
    EXPECT_GT(SiteOf(report, "Child")["lost_share"], 0.98);
    ExpectHeld(report, "KeepInVector", "global");
    ExpectHeld(report, "KeepByInterior", "global");
    ExpectHeld(report, "KeepOnStack", "stack");
    ExpectHeld(report, "KeepInMapping", "mapping");
    ExpectHeld(report, "KeepEveryFourth", "global", 0.25);
    EXPECT_NEAR(SiteOf(report, "KeepEveryFourth")["lost_share"].get<double>(), 0.75, 0.02);
    EXPECT_THAT(
        Seep({"report", recording()}),
        testing::AllOf(HasSubstr("the global shop::orders"), HasSubstr("the global shop::receipts"),
                       HasSubstr("100%: nothing points to it"), HasSubstr("if a stale pointer")));
  }

  static void ExpectServiceJudged(const Json& sites) {
    EXPECT_GT(RowOf(sites, "site", "Lose ").at("lost_share"), 0.9);
    EXPECT_EQ(RowOf(sites, "site", "KeepOnStack ").at("lost_share"), 0);
  }
};

TEST_F(References, EachKindOfHolderIsToldApart) { ExpectEveryKind(); }

TEST_F(References, JemallocsOwnPointersHoldNothing) {
  SKIP_UNLESS(!kJemalloc.empty(), "jemalloc");
  environment_["LD_PRELOAD"] = kJemalloc;
  ExpectEveryKind();
}

TEST_F(References, JemallocsCacheOfRoundAddressesHoldsNoLargeBlock) {
  SKIP_UNLESS(!kJemalloc.empty(), "jemalloc");
  environment_["LD_PRELOAD"] = kJemalloc;
  Record({Program("references"), "large"}, {"--references"});
  const Json sites = Report({"--view", "live"})["view"]["sites"];
  EXPECT_GT(RowOf(sites, "site", "LoseLarge ").at("lost_share"), 0.9);
}

TEST_F(References, AreScannedInARunningProcessAndBeforeItIsTerminated) {
  StartService(
      {kSeep, "run", "--references", "-o", recording(), "--", Program("references"), "service"});
  const std::string pid = std::to_string(std::stoi(Proc("task/" + Pid() + "/children")));
  Seep({"snapshot", pid, "-o", "plain.seep"});
  EXPECT_FALSE(JsonOf({"plain.seep"}).contains("scan"));
  Seep({"snapshot", pid, "--references", "-o", "scanned.seep"});
  const Json snapshot = JsonOf({"scanned.seep"});
  ExpectServiceJudged(snapshot["view"]["sites"]);
  EXPECT_GT(snapshot["scan"]["bytes"], 64 << 20);

  ExpectUnharmed(128 + SIGTERM);
  EXPECT_GT(Report()["scan"]["seconds"], snapshot["scan"]["seconds"]);
  ExpectServiceJudged(Report({"--view", "live"})["view"]["sites"]);
}

TEST_F(References, AreScannedBeforeDetaching) {
  StartService({Program("references"), "service"});
  const auto tool = StartAttach({"--references"});
  AwaitRecordedSeconds(1);
  Interrupt(*tool);
  ExpectServiceJudged(Report({"--view", "live"})["view"]["sites"]);
  ExpectUnharmed(128 + SIGTERM);
}

}  // namespace
}  // namespace seep::test
