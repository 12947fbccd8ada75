// Wall-clock time, all of Java's locks, virtual threads, the agent's options and newer JVMs.
#include <sstream>

#include "tests/jvm/jdks.h"
#include "tests/support/attaching.h"
#include "tests/support/events.h"

namespace seep::test {
namespace {

class JavaWaits : public WithService<OnJdk> {
 protected:
  JavaWaits() { UseRealClock(); }

  std::string Collapsed(const std::string& event) const {
    return Execute({kSeep, "report", recording(), "-f", "collapsed", "-e", event}).out;
  }
  static std::string Agent(const std::string& options) {
    return "-agentpath:" + kAgent + "=" + options;
  }
};

TEST_P(JavaWaits, BlockedThreadsHaveMixedStacksAndOnlyLocksCountAsLocks) {
  // JDK 8's own launcher fails the check.
  const char* check = GetParam().release > 8 ? "-Xcheck:jni" : "-server";
  const Result run = Execute(
      Java({check, Agent("start,event=wall,lock,interval=5ms,file=run.seep")}, {"Waits", "waits"}));
  EXPECT_EQ(run.err, "");
  EXPECT_EQ(std::ranges::count(run.out, '\n'), 1) << run.out;
  const Json report = Report();
  EXPECT_GT(
      RowOf(report["wall"]["functions"], "function", "Waits.nap").value("total_nanoseconds", 0.0),
      0.7 * std::stod(run.out));
  EXPECT_THAT(Collapsed("wall"),
              testing::ContainsRegex("Thread.run;[^[\n]*Waits.napLong;Waits.nap;[^\n]*JVM_Sleep"));
  EXPECT_THAT(Collapsed("wall"),
              testing::ContainsRegex(
                  "Waits.awaitWork;[^\n]*Unsafe.park;[^\n]*waiting for a lock or condition"));
  const Json site = RowOf(report["lock"]["sites"], "site", "Waits.takeAudit");
  EXPECT_EQ(site.at("waits"), 10);
  EXPECT_GE(site.at("nanoseconds"), 10 * 19e6);
  EXPECT_EQ(site.at("classes")[0]["name"], "java.util.concurrent.locks.ReentrantLock$NonfairSync");
  EXPECT_THAT(Collapsed("lock"), Not(HasSubstr("CountDownLatch$Sync")));
}

TEST_P(JavaWaits, AnAttachFindsADeadlockAndKnowsFullNames) {
  StartService(Java({}, {"Waits", "deadlock"}));
  const auto tool = StartAttach({"-e", "lock"});
  WaitUntil([&] {
    return Execute({kSeep, "report", recording()}).out.find("Deadlock") != std::string::npos;
  });
  const std::string text = Interrupt(*tool).out;
  EXPECT_THAT(text,
              HasSubstr("checker waits for Waits$Ledger, which a-poster-with-a-long-name holds"));
  EXPECT_THAT(text, HasSubstr("ReentrantLock$NonfairSync, which checker holds"));
  EXPECT_THAT(text, HasSubstr("Waits.check (Waits.java:"));
  EXPECT_THAT(text, HasSubstr("Waits.post (Waits.java:"));
  EXPECT_EQ(ExpectUnharmed(128 + SIGTERM).out, "ready\n");
}

ON_JDKS_FROM(8, JavaWaits);

using NewerJava = JavaWaits;

// The claim makes seep read JDK 11 and 17 by the wrong encoding, and the later ones by the right
// one.
TEST_P(NewerJava, IsWalkedOnlyIfItPassesTheSelfCheck) {
  Execute(Java({"-agentpath:" + Program("libnewer_jvm.so"), Agent("cpu,file=run.seep")},
               {"Events", "thirds", "0.2"}));
  const Json report = Report();
  const bool passes = GetParam().release >= 20;
  EXPECT_EQ(testing::Value(report["warnings"].dump(), HasSubstr("failed the self-check")), !passes);
  EXPECT_EQ(SecondsIn(report, "Events.hashAll") > 0, passes);
}

ON_JDKS_FROM(11, NewerJava);

using YieldedThreads = JavaWaits;

TEST_P(YieldedThreads, KeepTheirCallersFromBeforeAYield) {
  Record(Java({}, {"Waits", "virtual"}), {"-e", "cpu", "--frequency", "250"});
  std::istringstream lines(Collapsed("cpu"));
  std::string whole = "Waits.handleRequest;";
  for (int depth = 0; depth <= 150; ++depth) whole += "Waits.descend;";
  double all = 0;
  double complete = 0;
  for (std::string line; std::getline(lines, line);) {
    if (line.find("Events.mix") == std::string::npos) continue;
    const double samples = std::stod(line.substr(line.rfind(' ')));
    all += samples;
    if (line.starts_with('[')) continue;
    EXPECT_THAT(line, testing::AllOf(testing::StartsWith("java.lang.VirtualThread.run"),
                                     HasSubstr(whole + "Events.hashAll")));
    complete += samples;
  }
  EXPECT_GT(complete, 0.95 * all);
}

ON_JDKS_FROM(21, YieldedThreads);

}  // namespace
}  // namespace seep::test
