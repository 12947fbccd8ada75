// fork, exec, daemons and the like neither harm the host nor lose its recording.
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "tests/support/profiling.h"

namespace seep::test {
namespace {

namespace fs = std::filesystem;
using testing::MatchesRegex;

class LifeCycle : public Profiling {
 protected:
  static Words Mode(const Words& arguments) { return Words{Program("life_cycle")} + arguments; }
  void Preload() {
    environment_["LD_PRELOAD"] = kLibrary;
    environment_["SEEP_OUTPUT"] = "run.seep";
  }
  std::string ChildRecording() const {
    for (const std::string& name : scratch_.Files()) {
      if (name.ends_with(".seep") && name != "run.seep") return scratch_ / name;
    }
    return "";
  }
  std::string Script(const std::string& body) const {
    WriteFile(scratch_ / "start",
              "#!/bin/bash\ndate >/dev/null\nls | sort >/dev/null\ncd /\n" + body);
    chmod((scratch_ / "start").c_str(), 0700);
    return scratch_ / "start";
  }
};

TEST_F(LifeCycle, AForkedWorkerGetsItsOwnRecording) {
  EXPECT_THAT(Record(Mode({"worker"})).err, HasSubstr("LeakInWorker"));
  EXPECT_THAT(scratch_.Files(), ElementsAre(MatchesRegex("run\\.[0-9]+\\.seep"), "run.seep"));
  ExpectLeak(ReportOn(ChildRecording()), "LeakInWorker");
  ExpectLeak(Report(), "LeakInWorker");
  const Json parent = Report({"--no-tree"});
  EXPECT_EQ(parent["verdict"], "too_short") << "the parent's own clock has not moved";
  EXPECT_THAT(parent["warnings"].dump(), HasSubstr(ChildRecording()));
}

TEST_F(LifeCycle, AChildIsNotChargedForItsParentsThreads) {
  Record(Mode({"fork_amid_threads"}));
  const Words threads = {"--view", "live", "--kind", "thread", "--no-tree"};
  EXPECT_EQ(Report(threads)["view"]["blocks"], 3);
  EXPECT_EQ(ReportOn(ChildRecording(), threads)["view"]["blocks"], 0);
  ExpectExplained(ReportOn(ChildRecording()));
}

TEST_F(LifeCycle, AChildFindsTheAllocatorUnlocked) {
  UseRealClock();
  SKIP_UNLESS(!kTcmalloc.empty(), "tcmalloc");
  Record(Mode({"fork_often"}), {"--allocator", kTcmalloc});
}

TEST_F(LifeCycle, AJoinCanBeCancelled) { Record(Mode({"cancel_join"})); }

TEST_F(LifeCycle, AWorkerThatDropsPrivilegesKeepsItsRecording) {
  SKIP_UNLESS(geteuid() == 0, "root");
  Record(Mode({"unprivileged_worker"}));
  EXPECT_EQ(scratch_.Files().size(), 2) << "the short-lived child's file stays";
  ExpectLeak(ReportOn(ChildRecording()), "LeakInWorker");
}

TEST_F(LifeCycle, AScriptThatExecsLeavesOnlyItsProgramsRecording) {
  Execute({kSeep, "run", Script("exec \"$@\""), Program("life_cycle"), "work"});
  ASSERT_THAT(scratch_.Files(), ElementsAre(MatchesRegex("life_cycle\\.[0-9]+\\.seep"), "start"));
  ExpectLeak(ReportOn(ChildRecording()), "LeakInWorker");
}

TEST_F(LifeCycle, AScriptThatWaitsGivesWayToItsProgram) {
  EXPECT_THAT(Record(Words{Script("\"$@\"\nexit 3")} + Mode({"work"}), {}, 3).err,
              HasSubstr("LeakInWorker"));
  EXPECT_THAT(scratch_.Files(), ElementsAre("run.seep", "start"));
  ExpectLeak(Report(), "LeakInWorker");
}

TEST_F(LifeCycle, UnderPreloadTheReportFollowsTheScriptToItsProgram) {
  Preload();
  Execute(Words{Script("\"$@\"\ntrue")} + Mode({"work"}));
  EXPECT_THAT(scratch_.Files(),
              ElementsAre(MatchesRegex("run\\.[0-9]+\\.seep"), "run.seep", "start"));
  ExpectLeak(Report(), "LeakInWorker");
}

TEST_F(LifeCycle, ADaemonRecordsWhereItWasStarted) {
  Preload();
  ASSERT_EQ(Execute(Mode({"daemon", scratch_ / "canary"})).status, 0);
  EXPECT_THAT(Report({"--no-tree"})["warnings"].dump(),
              testing::AnyOf(HasSubstr("daemon"), HasSubstr("other recordings")));
  WaitUntil([&] {
    return !ReadFile(ChildRecording()).empty() &&
           test::Run({kSeep, "report", ChildRecording()}).out.find("and exited") !=
               std::string::npos;
  });
  ExpectLeak(ReportOn(ChildRecording()), "LeakInWorker");
  EXPECT_THAT(scratch_.Files(),
              ElementsAre("canary", MatchesRegex("run\\.[0-9]+\\.seep"), "run.seep"));
  EXPECT_EQ(fs::file_size(scratch_ / "canary"), 0);
}

TEST_F(LifeCycle, ClosingAllDescriptorsIsSafeWithoutATableOfOurOwn) {
  Record(Mode({"without_unshare", "seccomp"}) +
         Mode({"close_and_work", scratch_ / "canary", "any numbers"}));
  ExpectLeak(Report(), "LeakInWorker");
  EXPECT_EQ(fs::file_size(scratch_ / "canary"), 0);
}

TEST_F(LifeCycle, TheHostSeesNoDescriptorOfOurs) {
  const std::string plain = Execute(Mode({"list_descriptors"})).out;
  EXPECT_EQ(Record(Mode({"list_descriptors"})).out, plain);
  EXPECT_EQ(Record(Mode({"without_unshare", "old_kernel"}) + Mode({"list_descriptors"})).out,
            plain);
}

TEST_F(LifeCycle, ForksAmidExactRecordingNeitherHangNorLeaveFiles) {
  UseRealClock();
  RecordExactly(Mode({"fork_storm"}));
  EXPECT_EQ(BytesThrough("LeakInWorker"), 80 * 1024);
  EXPECT_THAT(scratch_.Files(), ElementsAre("run.seep"));
}

TEST_F(LifeCycle, TheProcessEndsWithItsLastThread) {
  EXPECT_EQ(Record(Mode({"main_thread_leaves"})).out, "buffered");
  ExpectLeak(Report(), "LeakInWorker");
}

TEST_F(LifeCycle, ExitWhileThreadsAreInTheHooks) {
  UseRealClock();
  for (int round = 0; round < 5; ++round) {
    EXPECT_THAT(Record(Mode({"exit_under_load"}), {"--interval", "0"}, 7).err,
                HasSubstr("exited with status 7"));
  }
}

TEST_F(LifeCycle, OurThreadTakesNoSignals) {
  EXPECT_THAT(Record(Mode({"wait_for_signal"})).err, HasSubstr("and exited."));
}

TEST_F(LifeCycle, OurThreadDoesNotStopUnshare) {
  for (const Words& command : {Mode({"unshare_user"}), Mode({"unshare_user", "by syscall"})}) {
    Process plain(command);
    const std::string profiled = Record(command).out;
    EXPECT_EQ(profiled, plain.Wait().out);
    ExpectLeak(Report(), "LeakInWorker");
  }
}

TEST_F(LifeCycle, OurThreadDoesNotOutliveARawExit) { Record(Mode({"raw_exit"}), {}, 7); }

TEST_F(LifeCycle, ASandboxThatWouldKillTheHostEndsTheRecording) {
  EXPECT_THAT(Record(Mode({"sandbox", "tight"})).err, HasSubstr("seccomp sandbox"));
  EXPECT_EQ(Report()["verdict"], "blind");
  Record(Mode({"sandbox", "loose"}));
  ExpectLeak(Report(), "LeakInWorker");
}

TEST_F(LifeCycle, ChangingUserInASandboxMakesNoForbiddenCall) {
  Record(Mode({"change_user_in_sandbox", std::to_string(SYS_renameat)}));
  ExpectLeak(Report(), "LeakInWorker");
  Record(Mode({"change_user_in_sandbox", std::to_string(SYS_capget)}));
  ExpectLeak(Report(), "LeakInWorker");
  // Periodic snapshots need a thread. That restarts as the new user, who may not open root's file.
  // The report then compares the recording's length with the real one.
  UseRealClock();
  Record(Mode({"change_user_in_sandbox", std::to_string(SYS_capget)}), {"--snapshot-every", "1h"});
  EXPECT_EQ(Report()["verdict"], geteuid() == 0 ? "blind" : "leak");
}

TEST_F(LifeCycle, AChildDoesNotHangOnTheLockOfItsOwnAllocator) {
  Record({Program("life_cycle_own_allocator"), "worker"});
}

TEST_F(LifeCycle, ALeakBeforeAnExecIsNotForgotten) {
  EXPECT_THAT(Record(Mode({"exec_after_work", "true"})).err, HasSubstr("LeakInWorker"));
  ExpectLeak(ReportOn(scratch_ / "run.previous.seep"), "LeakInWorker");
}

TEST_F(LifeCycle, OurThreadDoesNotMakeSetgidAbort) {
  SKIP_UNLESS(geteuid() == 0, "root");
  Record(Mode({"keep_capabilities"}));
  ExpectLeak(Report(), "LeakInWorker");
}

TEST_F(LifeCycle, AFullDiskDoesNotHarmTheHost) {
  Preload();
  const Result result = test::Run(Mode({"work"}), {scratch_.path(), environment_, [] {
                                                     const rlimit limit{2000, 2000};
                                                     setrlimit(RLIMIT_FSIZE, &limit);
                                                   }});
  EXPECT_EQ(result.status, 0);
  EXPECT_THAT(Report()["warnings"].dump(), HasSubstr("truncated"));
}

TEST_F(LifeCycle, ARestartKeepsTheEvidence) {
  Preload();
  Execute({Program("leaks"), "killed"});
  Execute({Program("leaks"), "spike"});
  ASSERT_THAT(scratch_.Files(), ElementsAre("run.previous.seep", "run.seep"));
  ExpectLeak(ReportOn(scratch_ / "run.previous.seep"), "LeakHeaders");
  EXPECT_EQ(fs::status(recording()).permissions(), fs::perms::owner_read | fs::perms::owner_write);
}

TEST_F(LifeCycle, TwoProcessesNeverShareAFile) {
  Preload();
  Process first({Program("leaks"), "for_ever"}, {scratch_.path(), environment_});
  WaitForRecording();
  Execute({Program("leaks"), "spike", "--second"});
  EXPECT_EQ(Report()["process"]["pid"], first.pid());
  EXPECT_EQ(ReportOn(ChildRecording())["process"]["command_line"][2], "--second");
}

}  // namespace
}  // namespace seep::test
