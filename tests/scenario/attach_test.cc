// seep attach and seep detach, on native processes.
#include <fmt/core.h>
#include <sys/ptrace.h>
#include <unistd.h>

#include "tests/support/attaching.h"

namespace seep::test {
namespace {

namespace fs = std::filesystem;

class Attaching : public WithService<Profiling> {
 protected:
  void Start(const std::string& mode, const std::string& program = "running") {
    StartService({Program(program), mode});
  }
  static std::string LeakSite() { return SiteAt("LeakOrder", "tests/programs/running.cc"); }

  void ExpectRefusal(const std::string& cause, const std::string& remedy) {
    const std::string message = Attach("1s", 1).err;
    EXPECT_THAT(message, testing::AllOf(HasSubstr(cause), HasSubstr(remedy)));
    EXPECT_THAT(Proc("maps"), Not(HasSubstr("libseep")));
    EXPECT_FALSE(fs::exists(recording()));
  }

  std::string StartContainer(const std::string& mounts) {
    return StartContained(Program("running"), mounts, {"./running", "leak"});
  }
};

TEST_F(Attaching, NamesTheLeakAndLeavesTheProcessAsItWas) {
  Start("leak");
  const auto descriptors = [this] {
    return std::distance(fs::directory_iterator("/proc/" + Pid() + "/fd"), {});
  };
  const auto descriptors_before = descriptors();
  const Result result = AttachWhileServing();
  EXPECT_THAT(result.out, HasSubstr(LeakSite()));
  EXPECT_THAT(result.err, HasSubstr("by ptrace"));
  const Json report = Report();
  ExpectLeakSinceAttach(report, LeakSite());
  ExpectExplained(report);
  ExpectCensusAddsUp(recording());
  EXPECT_NEAR(report["memory"]["history"]["parts"]["malloc_live"][0].get<double>(), 48 << 20,
              1 << 20);
  EXPECT_THAT(report["process"]["command_line"], ElementsAre(Program("running"), "***"));
  EXPECT_FALSE(IsSeepAtWork());
  EXPECT_EQ(descriptors(), descriptors_before);
  ExpectUnharmed();
}

TEST_F(Attaching, ForADurationShowsItsProgressAndEndsByItself) {
  UseRealClock();
  Start("idle");
  EXPECT_THAT(Attach("2s").err, testing::ContainsRegex("recorded [0-9]+\\."));
  EXPECT_GT(Report()["process"]["recorded_seconds"], 1.9);
  EXPECT_FALSE(IsSeepAtWork());
}

TEST_F(Attaching, ToANonPieProgramWithFullRelroAndNoPlt) {
  Start("leak", "running_bound");
  const auto program_areas = [this] {
    return Proc("maps").substr(0, Proc("maps").find("[heap]") - 74);
  };
  const std::string before = program_areas();
  AttachWhileServing();
  ExpectLeakSinceAttach(Report(), LeakSite());
  EXPECT_EQ(program_areas(), before);
  ExpectUnharmed();
}

TEST_F(Attaching, OnEachAllocator) {
  for (const std::string& allocator : {kJemalloc, kTcmalloc, kMimalloc}) {
    SKIP_UNLESS(!allocator.empty(), "jemalloc, tcmalloc and mimalloc");
    SCOPED_TRACE(allocator);
    service_environment_["LD_PRELOAD"] = allocator;
    Start("leak");
    AttachWhileServing();
    ExpectLeakSinceAttach(Report(), LeakSite());
    ExpectUnharmed();
  }
}

TEST_F(Attaching, ChargesWhoeverCommitsAnOlderReservation) {
  Start("commit");
  AttachWhileServing();
  ExpectLeakSinceAttach(Report(), "CommitPages");
}

TEST_F(Attaching, ACacheThatTurnsOverIsNoLeak) {
  for (const auto& [allocator, verdict] :
       {std::pair(std::string(), "undecided"), {kJemalloc, "none"}}) {
    SKIP_UNLESS(!kJemalloc.empty(), "jemalloc");
    service_environment_["LD_PRELOAD"] = allocator;
    Start("turn_over");
    const std::string text = AttachWhileServing().out;
    EXPECT_THAT(text, HasSubstr("ReplaceEntry"));
    ExpectNoSuspect(Report());
    EXPECT_EQ(Report()["verdict"], verdict) << text;
  }
}

TEST_F(Attaching, InTheBackgroundUntilDetachSeesALibraryThatComesLater) {
  StartService({Program("running"), "load_later", Program("libplugin_a.so")});
  ASSERT_EQ(Execute({kSeep, "attach", Pid(), "--background", "-o", recording()}).status, 0);
  EXPECT_THAT(Execute({kSeep, "attach", Pid()}).err,
              HasSubstr("attached to running (pid " + Pid() + ") already"));
  Serve();
  WaitUntil([this] { return Report()["verdict"] == "leak"; });
  EXPECT_EQ(Execute({kSeep, "snapshot", Pid(), "-o", "now.seep"}).status, 0);
  EXPECT_THAT(ReportOn(scratch_ / "now.seep")["view"]["sites"][0].dump(), HasSubstr("DecodeA"));
  EXPECT_THAT(Execute({kSeep, "detach", Pid()}).out,
              testing::AllOf(HasSubstr("DecodeA"), HasSubstr(recording())));
  EXPECT_THAT(Execute({kSeep, "report", recording()}).out, HasSubstr("was recorded for"));
  EXPECT_THAT(Execute({kSeep, "detach", Pid()}).err, HasSubstr("not attached"));
  ExpectUnharmed();
}

TEST_F(Attaching, EndsOnCtrlCAndWhenTheProcessIsKilled) {
  Start("leak");
  for (const bool kills_service : {false, true}) {
    fs::remove(recording());
    const auto tool = StartAttach();
    Serve();
    kill(kills_service ? service_->pid() : tool->pid(), kills_service ? SIGKILL : SIGINT);
    const Result result = tool->Wait();
    EXPECT_EQ(result.status, 0) << result.err;
    EXPECT_THAT(result.out, HasSubstr(LeakSite()));
  }
}

TEST_F(Attaching, ByNameAndListsSeveral) {
  const std::string name = "svc" + std::to_string(getpid());
  fs::copy_file(Program("running"), scratch_ / name);
  EXPECT_THAT(Execute({kSeep, "attach", name}).err, HasSubstr("no process named " + name));
  StartService({scratch_ / name, "idle"});
  EXPECT_EQ(Execute({kSeep, "attach", name, "-d", "0.1"}).status, 0);
  EXPECT_TRUE(fs::exists(scratch_ / (name + "." + Pid() + ".seep")));
  const auto first = std::move(service_);
  StartService({scratch_ / name, "idle"});
  EXPECT_THAT(Execute({kSeep, "attach", name}).err,
              testing::AllOf(HasSubstr("2 processes match"), HasSubstr(Pid() + "  "),
                             HasSubstr(std::to_string(first->pid()) + "  ")));
}

TEST_F(Attaching, AgainKeepsTheEarlierRecording) {
  Start("idle");
  const std::string stem = scratch_ / ("running." + Pid());
  ASSERT_EQ(Execute({kSeep, "attach", Pid(), "-d", "0.1"}).status, 0);
  const std::string first = ReadFile(stem + ".seep");
  ASSERT_EQ(Execute({kSeep, "attach", Pid(), "-d", "0.1"}).status, 0);
  EXPECT_TRUE(ReadFile(stem + ".previous.seep") == first);
  EXPECT_TRUE(ReadFile(stem + ".seep") != first);
}

TEST_F(Attaching, IntoAContainerOfAnotherUserThatLacksSeep) {
  SKIP_UNLESS(CanContain(), "root, and namespaces");
  const std::string pid = StartContainer("mount -t tmpfs none /tmp");
  AttachWhileServing({}, pid);
  ExpectLeakSinceAttach(Report(), LeakSite());
  EXPECT_TRUE(fs::is_empty("/proc/" + pid + "/root/tmp"));
  EXPECT_EQ(Execute({kSeep, "attach", pid, "-d", "0.1", "-o", recording()}).status, 0);
}

TEST_F(Attaching, AContainerWithNowhereToWriteSaysSoAndLinksAreNotFollowed) {
  SKIP_UNLESS(CanContain(), "root, and namespaces");
  const std::string pid = StartContainer(
      "mount -t tmpfs none /var && mkdir -m 1777 /var/x && ln -s x /var/tmp && for f in /tmp "
      "/dev/shm /run; do mount -t tmpfs -o ro none $f; done");
  const Result result = Execute({kSeep, "attach", pid, "-o", recording()});
  EXPECT_EQ(result.status, 1);
  EXPECT_THAT(result.err,
              testing::AllOf(HasSubstr("/tmp: Read-only file system"), HasSubstr("writable /tmp")));
  EXPECT_TRUE(fs::is_empty("/proc/" + pid + "/root/var/x"));
  EXPECT_THAT(ReadFile("/proc/" + pid + "/maps"), Not(HasSubstr("libseep")));
}

TEST_F(Attaching, AnotherUserCanNeitherAttachNorDetach) {
  SKIP_UNLESS(geteuid() == 0, "root");
  Start("idle");
  fs::permissions(scratch_.path(), fs::perms::all);
  fs::copy_file(kSeep, scratch_ / "seep");
  ASSERT_EQ(Execute({kSeep, "attach", Pid(), "-b", "-o", recording()}).status, 0);
  for (const char* command : {"attach", "detach", "snapshot"}) {
    EXPECT_THAT(Execute({"setpriv", "--reuid", "65534", "./seep", command, Pid()}).err,
                HasSubstr("Run seep as that user, or as root"));
  }
  EXPECT_EQ(Execute({kSeep, "detach", Pid()}).status, 0);
}

TEST_F(Attaching, WritesThroughNoPlantedLink) {
  Start("idle");
  WriteFile(scratch_ / "precious", "precious");
  fs::create_symlink("precious", recording());
  EXPECT_THAT(Attach("0.1", 1).err, HasSubstr("symbolic link"));
  fs::remove(recording());
  fs::create_hard_link(scratch_ / "precious", recording());
  Attach("0.1");
  EXPECT_EQ(ReadFile(scratch_ / "precious"), "precious");
}

TEST_F(Attaching, NoSuchProcess) {
  EXPECT_THAT(Execute({kSeep, "attach", "4194999"}).err, HasSubstr("there is no process 4194999"));
  EXPECT_EQ(Execute({kSeep, "attach", "1", "-d", "soon"}).status, 2);
}

TEST_F(Attaching, AStoppedProcess) {
  Start("idle");
  kill(service_->pid(), SIGSTOP);
  WaitUntil([this] { return Proc("status").find("T (stopped)") != std::string::npos; });
  ExpectRefusal("is stopped", "kill -CONT");
  EXPECT_THAT(Proc("status"), HasSubstr("T (stopped)"));
}

TEST_F(Attaching, ATracedProcess) {
  Start("idle");
  ASSERT_EQ(ptrace(PTRACE_SEIZE, service_->pid(), nullptr, nullptr), 0);
  ExpectRefusal(fmt::format("(pid {})", getpid()), "end that first");
}

TEST_F(Attaching, AStaticProgram) {
  service_ = std::make_unique<Process>(Words{Program("churn_static"), "1", "100000"});
  WaitUntil([this] { return Proc("comm") == "churn_static\n"; });
  ExpectRefusal("statically linked", "link it dynamically");
  ExpectUnharmed(128 + SIGTERM);
}

TEST_F(Attaching, AProgramWithItsOwnAllocator) {
  Start("idle", "running_own_allocator");
  ExpectRefusal("its own allocator", "build with symbols");
  ExpectUnharmed();
}

TEST_F(Attaching, ASandboxThatWouldKill) {
  Start("sandboxed");
  ExpectRefusal("seccomp sandbox", "filter");
  ExpectUnharmed();
}

TEST_F(Attaching, AProcessThatRecordsItself) {
  service_environment_ = {{"LD_PRELOAD", kLibrary}, {"SEEP_OUTPUT", "own.seep"}};
  Start("idle");
  EXPECT_THAT(Attach("1s", 1).err,
              HasSubstr("being recorded already, into " + scratch_ / "own.seep"));
  EXPECT_THAT(Execute({kSeep, "detach", Pid()}).err, HasSubstr("records itself"));
}

}  // namespace
}  // namespace seep::test
