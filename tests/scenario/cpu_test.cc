// -e cpu on native programs, and how events are chosen.
#include <csignal>

#include "tests/support/attaching.h"
#include "tests/support/events.h"
#include "tests/support/reporting.h"

namespace seep::test {
namespace {

class CpuTime : public WithService<Reporting> {
 protected:
  CpuTime() { UseRealClock(); }
};

// The program's clock does not decide where CPU time goes, but it does decide the verdict.
using CpuTimeAndMemory = Reporting;

TEST_F(CpuTime, ThreeEqualThreadsGetAThirdEach) {
  Record({Program("busy"), "thirds", "0.7"}, {"-e", "cpu"});
  const Json report = Report();
  const double all = report["cpu"]["nanoseconds"].get<double>() / 1e9;
  EXPECT_NEAR(all, 2.1, 0.15);
  EXPECT_NEAR(report["cpu"]["samples"].get<double>(), 100 * all, 0.5);
  for (const char* function : {"BurnFirst", "BurnSecond", "BurnThird"}) {
    EXPECT_NEAR(SecondsIn(report, function) / all, 1.0 / 3, 0.03) << function;
  }
  EXPECT_GE(report["cpu"]["stacks"]["complete_share"], 0.97);
  EXPECT_THAT(report["events"], ElementsAre("cpu"));
  EXPECT_THAT(Seep({"report", recording(), "-f", "collapsed"}),
              HasSubstr(";BurnFirst;Burn;SpinFor;Spin "));
  EXPECT_THAT(Refusal({"report", recording(), "-e", "memory"}),
              HasSubstr("holds cpu, but not memory"));
}

TEST_F(CpuTime, AFunctionWithoutANameIsStillOneFunction) {
  const std::string stripped = scratch_ / "stripped";
  Output({"strip", "-o", stripped, Program("busy")});
  Record({stripped, "thirds", "0.2"}, {"-e", "cpu", "--frequency", "1000"});
  const Json report = Report();
  for (const char* function : {"BurnFirst", "BurnSecond", "BurnThird"}) {
    const std::string symbol =
        Output({"sh", "-c", R"(nm "$0" | grep "$1")", Program("busy"), function});
    const std::string start = fmt::format("stripped+{:#x}", std::stoull(symbol, nullptr, 16));
    const Json row = RowOf(report["cpu"]["functions"], "function", start);
    EXPECT_NEAR(row.value("self_nanoseconds", 0.0) / 1e9, 0.2, 0.05) << function;
  }
  EXPECT_THAT(Seep({"report", recording()}), HasSubstr(stripped + " is stripped"));
}

TEST_F(CpuTimeAndMemory, LeavesALeakInAStrippedProgramAtItsCall) {
  const std::string stripped = scratch_ / "stripped";
  Output({"strip", "-o", stripped, Program("busy")});
  Record({stripped, "leak"});
  const Json site = Report()["suspects"].at(0)["site"];
  Record({stripped, "leak"}, {"-e", "memory,cpu"});
  EXPECT_EQ(Report()["suspects"].at(0)["site"], site);
}

TEST_F(CpuTime, ReadingTheClockIsOneFunction) {
  Record({Program("busy"), "read_clock"}, {"-e", "cpu", "--frequency", "1000"});
  EXPECT_GT(SecondsIn(Report(), "[vdso]"), 0.1);
  EXPECT_THAT(Seep({"report", recording()}), Not(HasSubstr("linux-vdso.so.1+")));
}

// The kernel checks timers only at its ticks, which a thread on a busy machine may miss for some
// slices before it ends. So each runs for much longer than that.
TEST_F(CpuTime, IsChosenByTheEnvironmentToo) {
  Output({"env", "LD_PRELOAD=" + kLibrary, "SEEP_EVENT=CPU", "SEEP_FREQUENCY=1000",
          "SEEP_OUTPUT=" + recording(), Program("busy"), "thirds", "0.5"});
  EXPECT_NEAR(Report()["cpu"]["samples"].get<double>(), 1500, 225);
}

TEST_F(CpuTimeAndMemory, CombinesWithMemory) {
  Record({Program("busy"), "leak"}, {"-e", "memory,cpu", "--frequency", "1000"});
  const Json report = Report();
  ExpectLeak(report, "LeakWhileBusy");
  EXPECT_GT(SecondsIn(report, "BurnFirst"), 0.2);
  EXPECT_THAT(Seep({"report", recording(), "-f", "collapsed"}), Not(HasSubstr("BurnFirst")));
  EXPECT_THAT(Seep({"report", recording(), "-f", "collapsed", "-e", "cpu"}),
              HasSubstr("BurnFirst"));
}

TEST_F(CpuTime, IsOffUnlessAskedFor) {
  const Result result = Record({"sh", "-c", "cat /proc/$$/timers"});
  EXPECT_EQ(result.out, "");
  EXPECT_FALSE(Report().contains("cpu"));
}

TEST_F(CpuTime, AloneLeavesMallocUnhooked) {
  const Words program = {Program("busy"), "name_allocator"};
  EXPECT_EQ(Record(program, {"-e", "cpu"}).out, "libc.so.6\nlibc.so.6\n");
  EXPECT_EQ(Record(program, {"-e", "cpu,memory"}).out, "libseep.so\nlibseep.so\n");
}

TEST_F(CpuTime, AttachingCoversOlderAndLaterThreadsAndLeavesNoTimer) {
  StartService({Program("busy"), "attachable"});
  Process attach({kSeep, "attach", Pid(), "-e", "cpu", "-o", recording()});
  WaitUntil([&] { return attach.ErrorsSoFar().find("recording into") != std::string::npos; });
  kill(service_->pid(), SIGUSR1);
  WaitUntil([this] { return service_->OutputSoFar().ends_with("burnt\n"); });
  kill(attach.pid(), SIGINT);
  EXPECT_EQ(attach.Wait().status, 0);
  EXPECT_GT(SecondsIn(Report(), "BurnFirst"), 0.1);
  EXPECT_NEAR(SecondsIn(Report(), "BurnSecond"), 0.5, 0.1);
  EXPECT_EQ(Proc("timers"), "");
  ExpectUnharmed();
}

TEST_F(CpuTime, SamplesInMallocTheLoaderAndExceptionsDoNoHarm) {
  Record({Program("busy"), "in_libraries", Program("libplugin_a.so")},
         {"-e", "cpu,memory", "--frequency", "4000"});
  EXPECT_GT(SecondsIn(Report(), "ThrowFromDepth"), 0.1);
}

TEST_F(CpuTime, LeavesTheProgramItsSignalsAndSleeps) {
  Record({Program("busy"), "own_signals"}, {"-e", "cpu", "--frequency", "1000"});
  EXPECT_NEAR(SecondsIn(Report(), "BurnThird"), 0.1, 0.05);
}

TEST_F(CpuTime, EndsBeforeTheProgramResetsItsSignal) {
  EXPECT_THAT(Record({Program("busy"), "reset_signals"}, {"-e", "cpu"}).err,
              HasSubstr("only until the program took over signal 33"));
}

TEST_F(CpuTime, OptionsOfAnEventThatIsOffAreRefused) {
  EXPECT_THAT(Refusal({"run", "-e", "cpu", "--references", "--", "true"}, 2),
              HasSubstr("needs the event memory"));
  EXPECT_THAT(Refusal({"run", "--frequency", "9", "--", "true"}, 2),
              HasSubstr("needs the event cpu"));
}

TEST_F(CpuTime, AnUnknownOrUnavailableEventNamesTheChoices) {
  EXPECT_THAT(Refusal({"run", "-e", "disk", "--", "true"}, 2),
              HasSubstr("memory, cpu, alloc, lock, wall"));
  StartService({Program("busy"), "attachable"});
  EXPECT_THAT(Seep({"list", Pid()}),
              testing::ContainsRegex("memory .*\n *cpu .*\nNot alloc: it runs no JVM"));
  EXPECT_THAT(Refusal({"attach", Pid(), "-e", "alloc"}),
              HasSubstr("does not offer alloc: it runs no JVM. seep list"));
  EXPECT_FALSE(IsSeepAtWork());
}

}  // namespace
}  // namespace seep::test
