// A service that is a tree of processes gets one verdict.
#include <fmt/core.h>

#include "tests/support/attaching.h"
#include "tests/support/reporting.h"

namespace seep::test {
namespace {

class Tree : public WithService<Reporting> {
 protected:
  static constexpr double kMebibyte = 1 << 20;
  static constexpr double kWorkersLeak = 500 * 20 * 1024;

  static Words Workers(const Words& arguments) { return Words{Program("workers")} + arguments; }

  void StartServer() {
    UseRealClock();
    StartService(Workers({"server", "room for a title"}));
  }

  // Returns the pid of the server's youngest worker, once that has so much of its own.
  int AwaitGrownWorker(double bytes) const {
    int pid = 0;
    WaitUntil([&] {
      std::istringstream children(Proc("task/" + Pid() + "/children"));
      for (int child = 0; children >> child;) pid = child;
      const std::string rollup = ReadFile(fmt::format("/proc/{}/smaps_rollup", pid));
      const size_t at = rollup.find("Private_Dirty:");
      return at != std::string::npos && 1024 * std::stod(rollup.substr(at + 14)) > bytes;
    });
    return pid;
  }

  double JointPss() const {
    std::istringstream pids(Pid() + " " + Proc("task/" + Pid() + "/children"));
    double bytes = 0;
    for (std::string pid; pids >> pid;) {
      const std::string rollup = ReadFile("/proc/" + pid + "/smaps_rollup");
      bytes += 1024 * std::stod(rollup.substr(rollup.find("Pss:") + 4));
    }
    return bytes;
  }
};

TEST_F(Tree, OneCauseInManyWorkersIsOneFinding) {
  const std::string verdict = Record(Workers({"pool", "3"}), {"--interval", "0"}).err;
  EXPECT_THAT(verdict, HasSubstr("and 4 more processes"));
  EXPECT_THAT(verdict, HasSubstr("in 3 of 5 processes"));
  EXPECT_THAT(verdict, HasSubstr("shop: worker 2 (pid "));
  EXPECT_THAT(verdict, Not(HasSubstr("hunter2")));
  const Json report = Report();
  ASSERT_EQ(report["suspects"].size(), 1);
  const Json& suspect = report["suspects"][0];
  EXPECT_NEAR(suspect["bytes"].get<double>(), 3 * kWorkersLeak, kWorkersLeak / 10);
  EXPECT_NEAR(suspect["bytes_per_second"].get<double>(), 3 * kWorkersLeak / 2, kWorkersLeak / 10);
  EXPECT_EQ(suspect["processes"].size(), 3);
  EXPECT_EQ(report["replicas"].size(), 5);
  EXPECT_EQ(JsonOf(FilesEndingIn(".seep"))["suspects"], JsonOf({"run.seep"})["suspects"]);

  const Json alone = Report({"--no-tree"});
  EXPECT_THAT(alone["suspects"], IsEmpty());
  EXPECT_THAT(alone["warning_keys"], testing::Contains("other_processes"));
}

TEST_F(Tree, TheGateGoesByTheWholeRun) {
  Record(Workers({"pool", "3"}), {"--interval", "0", "--fail-on-leak=20M"}, 23);
  EXPECT_EQ(Execute({kSeep, "report", recording(), "--fail-on-leak=20M"}).status, 23);
  EXPECT_EQ(Execute({kSeep, "report", recording(), "--fail-on-leak=40M"}).status, 0);
}

TEST_F(Tree, SharedPagesCountOnce) {
  RecordExactly(Workers({"pool", "0"}));
  const Json report = Report({"--view", "live", "--kind", "malloc"});
  EXPECT_EQ(report["verdict"], "none") << report["warnings"];
  const Json& parts = report["memory"]["parts"];
  EXPECT_NEAR(parts["shared_memory"].get<double>(), 32 * kMebibyte, kMebibyte);
  EXPECT_NEAR(parts["malloc_live"].get<double>(), 48 * kMebibyte, kMebibyte);
  EXPECT_NEAR(report["view"]["bytes"].get<double>(), 48 * kMebibyte, kMebibyte);
  double own = 0;
  for (const Json& process : report["replicas"]) {
    EXPECT_GT(process["rss"], 48 * kMebibyte);
    own += process["own_rss"].get<double>();
  }
  EXPECT_EQ(report["memory"]["rss"], own);
}

TEST_F(Tree, AReloadIsNeitherGrowthNorShrinking) {
  RecordExactly(Workers({"reload"}));
  EXPECT_NEAR(Report()["memory"]["parts"]["shared_memory"].get<double>(), 16 * kMebibyte,
              kMebibyte);
  EXPECT_THAT(Seep({"report", recording(), "--from", "5s"}), HasSubstr("counted once, was "));
}

TEST_F(Tree, TheStartUpOfAServerDoesNotBlurItsWorkers) {
  UseRealClock();
  environment_["SEEP_KEEP_SHORT"] = "1";
  Record(Workers({"preloaded"}));
  const Json report = Report({"--view", "allocated", "--focus", "ServeRequest"});
  EXPECT_NEAR(report["view"]["bytes"].get<double>(), 4 * kMebibyte, 2 * kMebibyte);
}

TEST_F(Tree, ARangeCountsFromTheStartOfTheRun) {
  RecordExactly(Workers({"pool", "2"}));
  const Json report = Report({"--from", "500ms", "--view", "allocated", "--focus", "LeakInWorker"});
  EXPECT_NEAR(report["view"]["bytes"].get<double>(), 1.5 * kWorkersLeak, kWorkersLeak / 10);
}

TEST_F(Tree, ShortConnectionsLeaveNothing) {
  Record(Workers({"connections", "10"}));
  EXPECT_THAT(scratch_.Files(), ElementsAre("run.seep"));
  EXPECT_EQ(Report()["verdict"], "none");
}

TEST_F(Tree, OfTheWorkersOfAShortRunAFewStay) {
  Record(Workers({"connections", "0"}));
  EXPECT_EQ(scratch_.Files().size(), 1 + 8);
  EXPECT_LT(Report()["memory"]["rss"], 64 * kMebibyte);
}

TEST_F(Tree, AnAttachDoesNotClearAChildThatGrows) {
  StartServer();
  const auto tool = StartAttach();
  Serve();
  const int worker = AwaitGrownWorker(30 * kMebibyte);
  EXPECT_THAT(Interrupt(*tool).out, HasSubstr(fmt::format("shop: worker 1 (pid {}) by ", worker)));
  const Json report = Report();
  EXPECT_EQ(report["verdict"], "undecided");
  ASSERT_EQ(report["grown_children"].size(), 1);
  EXPECT_EQ(report["grown_children"][0]["pid"], worker);
  EXPECT_THAT(ReadFile(recording()), Not(HasSubstr("hunter2")));
}

TEST_F(Tree, AnAttachDoesNotClearManyChildrenThatEachGrowALittle) {
  UseRealClock();
  StartService(Workers({"creep", "room for a title"}));
  const auto tool = StartAttach();
  AwaitRecordedSeconds(1.2);
  Serve();
  Interrupt(*tool);
  const Json report = Report();
  EXPECT_EQ(report["verdict"], "undecided");
  EXPECT_EQ(report["grown_children"].size(), 16);
}

TEST_F(Tree, AnAttachToTheTreeTakesInLaterWorkers) {
  StartServer();
  const auto tool = StartAttach({"--tree"});
  Serve();
  const int worker = AwaitGrownWorker(20 * kMebibyte);
  const std::string file = scratch_ / fmt::format("run.{}.seep", worker);
  WaitUntil([&] { return ReadFile(file).size() > 1000 && !ReportOn(file)["suspects"].empty(); });
  EXPECT_THAT(Seep({"top", "--tree", Pid()}),
              testing::AllOf(HasSubstr("shop: worker 1"), HasSubstr("KeepInWorker")));
  EXPECT_THAT(Interrupt(*tool).out, HasSubstr("in 1 of 3 processes"));
  const Json report = Report();
  ASSERT_EQ(report["suspects"].size(), 1) << Seep({"report", recording()});
  EXPECT_THAT(report["suspects"][0]["site"].get<std::string>(), HasSubstr("KeepInWorker"));
  EXPECT_THAT(report["suspects"][0]["held_by"].dump(), HasSubstr("last"));
  EXPECT_EQ(report["suspects"][0]["processes"][0]["name"],
            fmt::format("shop: worker 1 (pid {})", worker));
  // The catalog is there three times in the processes' own counts.
  EXPECT_LT(report["memory"]["rss"], JointPss() + 16 * kMebibyte);
  EXPECT_THAT(ReadFile(fmt::format("/proc/{}/maps", worker)), Not(HasSubstr("seep-recording")));
}

TEST_F(Tree, ADetachEndsAllOfIt) {
  StartServer();
  Seep({"attach", Pid(), "--tree", "--background", "-o", recording()});
  AwaitRecordedSeconds(1.2);
  EXPECT_THAT(Seep({"detach", Pid()}), HasSubstr("and 1 more process "));
}

TEST_F(Tree, WhatOutlivesAShortAttachHasNotEnded) {
  StartServer();
  EXPECT_THAT(Seep({"attach", Pid(), "--tree", "-d", "100ms", "-o", recording()}),
              testing::AllOf(HasSubstr("shop: worker 0"), Not(HasSubstr(" ended "))));
}

TEST_F(Tree, AnInspectionCountsWhatIsInheritedOnce) {
  StartServer();
  Serve();
  const int worker = AwaitGrownWorker(20 * kMebibyte);
  kill(worker, SIGSTOP);
  EXPECT_THAT(Seep({"inspect", Pid()}), HasSubstr("leaves out 2 child processes. shop: worker 1"));
  Seep({"inspect", "--tree", Pid(), "-o", "tree.seep"});
  const Json report = JsonOf({"tree.seep"});
  EXPECT_NEAR(report["memory"]["rss"].get<double>(), JointPss(), 2 * kMebibyte);
  EXPECT_EQ(report["inspection"]["processes"].size(), 3);
  std::map<int, double> bytes;
  for (const Json& group : report["groups"]) {
    for (const Json& process : group["processes"])
      bytes[process["pid"]] += process["bytes"].get<double>();
  }
  EXPECT_NEAR(bytes[service_->pid()], 48 * kMebibyte, kMebibyte);
  EXPECT_GT(bytes[worker], 3 * kMebibyte);
  EXPECT_LT(bytes[worker], JointPss() - 48 * kMebibyte);
}

TEST_F(Tree, AProcessGoesByTheTitleThatItKeptTheLongest) {
  RecordExactly(Workers({"retitled", "room for a title"}));
  EXPECT_THAT(Seep({"report", recording()}), HasSubstr("shop: serving (pid"));
}

TEST_F(Tree, AProcessIsFoundByItsTitle) {
  StartServer();
  for (int number = 0; number < 7; ++number) Serve();
  const int worker = AwaitGrownWorker(kMebibyte);
  WaitUntil([&] { return ReadFile(fmt::format("/proc/{}/cmdline", worker)).starts_with("shop"); });
  EXPECT_THAT(Seep({"inspect", "shop: worker 7"}),
              HasSubstr(fmt::format("shop: worker 7 (pid {})", worker)));
}

}  // namespace
}  // namespace seep::test
