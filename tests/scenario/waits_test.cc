// Wall-clock time, pthread's locks and perf events.
#include <sstream>

#include "tests/support/attaching.h"
#include "tests/support/events.h"

namespace seep::test {
namespace {

class Waits : public WithService<Profiling> {
 protected:
  Waits() { UseRealClock(); }

  bool Offers(const std::string& event) const {
    return Execute({kSeep, "list"}).out.find("  " + event + " ") != std::string::npos;
  }

  std::string Collapsed(const Words& options = {}) const {
    return Execute(Words{kSeep, "report", recording(), "-f", "collapsed"} + options).out;
  }

  void ExpectEachThreadsTime(const std::string& program) {
    std::istringstream truths(Record({Program(program), "states"}, {"-e", "wall"}).out);
    const Json wall = Report()["wall"];
    size_t count = 0;
    double seconds = 0;
    for (std::string name; truths >> name >> seconds; ++count) {
      EXPECT_NEAR(RowOf(wall["threads"], "name", name).value("nanoseconds", 0.0) / 1e9, seconds,
                  0.1 + seconds / 10)
          << name;
      EXPECT_GT(RowOf(wall["functions"], "function", name).value("total_nanoseconds", 0.0) / 1e9,
                seconds / 2)
          << name;
    }
    EXPECT_EQ(count, 4);
    const std::string stacks = Collapsed({"-t"});
    for (const char* stack :
         {".Nap.;[^[\n]*;Nap;[^\n]*;sleeping ", ".Compute.;[^[\n]*;Compute;[^\n]*running ",
          ".AwaitEvents.;[^[\n]*;AwaitEvents;[^\n]*;polling ",
          ".ReadRequest.;[^[\n]*;ReadRequest;[^\n]*;reading or writing "}) {
      EXPECT_THAT(stacks, testing::ContainsRegex(stack));
    }
    EXPECT_THAT(stacks, Not(testing::ContainsRegex("Recurse;[^\n]*(sleeping|polling|writing)")));
  }
};

TEST_F(Waits, WallClockTimeHasEachThreadWithItsState) { ExpectEachThreadsTime("waits"); }

TEST_F(Waits, ABlockedThreadsFramePointerIsWorkedOut) {
  ExpectEachThreadsTime("waits_with_frame_pointers");
}

TEST_F(Waits, NoSystemCallEndsEarly) {
  SKIP_UNLESS(Offers("page-faults"), "perf events");
  const std::string more = Offers("context-switches") ? ",context-switches" : "";
  Record({Program("waits"), "restless"},
         {"-e", "wall,lock,page-faults" + more, "--frequency", "2000"});
  EXPECT_GT(Report()["wall"]["samples"], 100);
  EXPECT_THAT(Report()["lock"]["deadlocks"], IsEmpty());
}

TEST_F(Waits, ContendedLocksAreTimedByNameOrType) {
  Record({Program("waits"), "contend"}, {"-e", "lock"});
  const Json lock = Report()["lock"];
  for (const auto& [function, name] :
       {std::pair("PostEntry", "ledger_mutex"), {"ReadCatalog", "pthread_rwlock_t"}}) {
    const Json site = RowOf(lock["sites"], "site", function);
    EXPECT_EQ(site.at("waits"), 10);
    EXPECT_GE(site.at("nanoseconds"), 10 * 20e6);
    EXPECT_EQ(site.at("classes")[0]["name"], name);
  }
  EXPECT_THAT(lock["deadlocks"], IsEmpty());
}

TEST_F(Waits, AThreadThatBlocksRightAfterRenamingItselfHasItsNewName) {
  Record({Program("waits"), "rename_and_block"}, {"-e", "wall"});
  EXPECT_GT(RowOf(Report()["wall"]["threads"], "name", "renamed").value("nanoseconds", 0.0), 0.5e9);
}

TEST_F(Waits, ADeadlockFromBeforeTheAttachIsFound) {
  StartService({Program("waits"), "deadlock"});
  const auto tool = StartAttach({"-e", "lock"});
  WaitUntil([&] {
    return Execute({kSeep, "report", recording()}).out.find("Deadlock") != std::string::npos;
  });
  const std::string text = Interrupt(*tool).out;
  EXPECT_THAT(text, HasSubstr("poster waits for audit_mutex, which auditor holds"));
  EXPECT_THAT(text, HasSubstr("auditor waits for pthread_rwlock_t, which editor holds"));
  EXPECT_THAT(text, HasSubstr("editor waits for ledger_mutex, which poster holds"));
  const Json deadlocks = Report()["lock"]["deadlocks"];
  ASSERT_EQ(deadlocks.size(), 1);
  EXPECT_EQ(deadlocks[0].size(), 3);
  for (const Json& thread : deadlocks[0])
    EXPECT_THAT(thread["stack"].dump(), HasSubstr("TakeBoth"));
  ExpectUnharmed(128 + SIGTERM);
}

TEST_F(Waits, PageFaultsGiveALineToGrowthThatNoHookSees) {
  SKIP_UNLESS(Offers("page-faults"), "perf events");
  Record({Program("waits"), "touch"}, {"-e", "memory,page-faults"});
  const Json report = Report();
  EXPECT_NEAR(report["page-faults"]["count"].get<double>(), 30000, 3000);
  ASSERT_EQ(report["suspects"].size(), 1) << report.dump(1);
  EXPECT_THAT(report["suspects"][0].dump(),
              HasSubstr("first touched by " + SiteAt("GrowArena", "tests/programs/waits.cc")));
}

TEST_F(Waits, AStaticProgramIsSampledFromOutside) {
  SKIP_UNLESS(Offers("page-faults"), "perf events");
  Record({Program("waits_static"), "touch"}, {"-e", "page-faults"});
  EXPECT_GT(RowOf(Report()["page-faults"]["sites"], "site",
                  SiteAt("GrowArena", "tests/programs/waits.cc"))
                .value("count", 0.0),
            1000);
  EXPECT_THAT(Collapsed(), testing::ContainsRegex("_start;[^\n]*Touch;GrowArena "));
}

TEST_F(Waits, ContextSwitchesHaveKernelFramesButNoKernelAddress) {
  SKIP_UNLESS(Offers("context-switches"), "the right to see the kernel");
  Record({Program("waits"), "nap"}, {"-e", "context-switches"});
  EXPECT_THAT(Collapsed(), testing::ContainsRegex("Nap;[^\n]*nanosleep[^\n]*schedule_.k."));
}

TEST_F(Waits, ADiffComparesAnyEvent) {
  Record({Program("waits"), "idle", "1", "1"}, {"-e", "lock"});
  std::filesystem::rename(recording(), scratch_ / "calm.seep");
  Record({Program("waits"), "contend"}, {"-e", "lock"});
  const Json diff =
      Json::parse(Execute({kSeep, "diff", "calm.seep", recording(), "-f", "json"}).out);
  EXPECT_EQ(diff["event"], "lock");
  EXPECT_EQ(RowOf(diff["changes"], "site", "PostEntry").at("waits"), 10);
  EXPECT_EQ(diff["total"]["nanoseconds_after"], Report()["lock"]["nanoseconds"]);
  EXPECT_THAT(Execute({kSeep, "diff", "calm.seep", recording(), "-e", "cpu"}).err,
              HasSubstr("nothing to compare"));
}

TEST_F(Waits, AsprofsOptionsWorkOrSayWhatToType) {
  StartService({Program("waits"), "deadlock"});
  const auto attach = [&](const Words& options) {
    return Execute(Words{kSeep, "attach"} + options + Words{Pid()});
  };
  EXPECT_EQ(attach({"-d", "0.3", "-e", "wall", "-i", "5ms", "-f", "out.html"}).status, 0);
  EXPECT_THAT(ReadFile(scratch_ / "out.html"), HasSubstr("TakeBoth"));
  EXPECT_EQ(attach({"-d", "0.3", "-e", "wall,nativemem", "-o", "jfr", "-f", "out"}).status, 0);
  EXPECT_THAT(ReadFile(scratch_ / "out"), testing::StartsWith("FLR"));
  EXPECT_THAT(attach({"-d", "0.3", "-e", "wall", "-t", "-o", "collapsed"}).out,
              testing::StartsWith("[auditor];"));
  EXPECT_THAT(attach({"--interval", "1ms"}).err, HasSubstr("use -i 1ms"));
  EXPECT_THAT(attach({"-o", "jfr"}).err, HasSubstr("add -f FILE"));
  EXPECT_THAT(attach({"start"}).err, HasSubstr("--background"));
  EXPECT_THAT(attach({"--wall", "10ms"}).err, HasSubstr("-e wall"));
  ExpectUnharmed(128 + SIGTERM);
}

}  // namespace
}  // namespace seep::test
