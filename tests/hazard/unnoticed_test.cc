// A host with one thread finds nothing of seep in its way, and is recorded all the same.
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <sstream>

#include "report/process/target/target_files.h"
#include "report/read/recording/recording_reader.h"
#include "tests/support/attaching.h"
#include "tests/support/events.h"

namespace seep::test {
namespace {

class Unnoticed : public WithService<Profiling> {
 protected:
  static Words Wary(const Words& arguments) { return Words{Program("wary")} + arguments; }
  Words Preloading(const std::string& libraries = kLibrary) const {
    return {"env", "LD_PRELOAD=" + libraries, "SEEP_OUTPUT=" + recording()};
  }
};

TEST_F(Unnoticed, SeepHasNoThreadUntilTheHostStartsASecond) {
  EXPECT_EQ(Record(Wary({"count_threads"})).out, "1\n3\n");
  ExpectLeak(Report(), "LeakBlock");
}

TEST_F(Unnoticed, CallsThatNoHookSeesWorkAsWithoutSeep) {
  Record(Wary({"raw_exit"}), {}, 7);
  EXPECT_EQ(Record(Wary({"raw_unshare"})).out, Execute(Wary({"raw_unshare"})).out);
}

TEST_F(Unnoticed, TheHostsSettingsOfTheCpuAreRespected) {
  UseRealClock();
  for (const char* mode : {"floating_point", "forbid_counter"}) {
    Record(Wary({mode}), {"--interval", "8k"});
    EXPECT_GT(BytesThrough("LeakBlock"), 90 * 80 * 1024) << mode;
  }
}

TEST_F(Unnoticed, ItsDescriptorsKeepOutOfTheWayUnderALowLimit) {
  const auto highest = [this](const std::string& soft, const std::string& hard) {
    return Execute(Preloading() + Wary({"reopen_streams", soft, hard})).err;
  };
  EXPECT_EQ(highest("256", "256"), "255");
  EXPECT_EQ(highest("64", "512"), "63");
  EXPECT_EQ(highest("8", "8"), "7");
}

TEST_F(Unnoticed, ItsThreadGivesWayToTheHostsUnderALimit) {
  SKIP_UNLESS(geteuid() == 0, "root");
  RecordExactly(Wary({"last_thread"}));
  EXPECT_EQ(BytesThrough("LeakBlock"), 80 * 1024);
}

TEST_F(Unnoticed, ItsMemoryDoesNotCountAgainstTheLimitOnLockedMemory) {
  const int needed_kib = std::stoi(Execute(Wary({"lock_all"})).out);
  int error = -1;
  int locked_kib = 0;
  std::istringstream(Record(Wary({"lock_all", std::to_string(needed_kib + 512)})).out) >> error >>
      locked_kib;
  EXPECT_EQ(error, 0);
  EXPECT_NEAR(locked_kib, needed_kib, 400);
  EXPECT_EQ(Record(Wary({"lock_all", std::to_string(needed_kib / 2)})).out,
            fmt::format("{} 0\n", ENOMEM));
}

TEST_F(Unnoticed, NoFilterThatTheHostCanRunUnderKillsItForSeep) {
  UseRealClock();
  constexpr int kEndOfOldCalls = 335;
  constexpr int kFirstNewCall = 424;
  for (int call = 0; call < 450; call = call + 1 == kEndOfOldCalls ? kFirstNewCall : call + 1) {
    const Words forbid = Wary({"forbid", std::to_string(call)});
    const Words work = Wary({"allocate_and_fork"});
    if (Execute(Preloading() + forbid).status != 0) {
      EXPECT_NE(Execute(forbid).status, 0) << "installed, for call " << call;
    }
    if (Execute(forbid + Preloading() + work).status != 0) {
      EXPECT_NE(Execute(forbid + Words{"env"} + work).status, 0) << "inherited, for call " << call;
    }
  }
}

TEST_F(Unnoticed, ItRecordsUnderAnInheritedFilterThatForbidsWhatItCanDoWithout) {
  constexpr int kClone3 = 435;
  constexpr int kCloseRange = 436;
  for (const int call : {SYS_ioctl, SYS_flock, SYS_prctl, SYS_madvise, kCloseRange}) {
    std::filesystem::remove(recording());
    Execute(Wary({"forbid", std::to_string(call)}) + Preloading() +
            Words{Program("life_cycle"), "work"});
    ExpectLeak(Report(), "LeakInWorker");
  }
  Execute(Wary({"forbid", std::to_string(kClone3)}) + Preloading() +
          Words{"SEEP_SNAPSHOT_EVERY=1h", Program("life_cycle"), "work"});
  ExpectLeak(Report(), "LeakInWorker");
}

TEST_F(Unnoticed, ACoroutineWithAKibibyteOfStackMayAllocate) {
  UseRealClock();
  RecordExactly(Wary({"allocate_in_coroutine"}));
  EXPECT_EQ(BytesThrough("AllocateOnTinyStack;malloc"), 2000 * 4096);
}

TEST_F(Unnoticed, SamplesOfCpuTimeNeedNoneOfTheHostsStack) {
  UseRealClock();
  for (const char* mode : {"compute_in_coroutine", "small_signal_stack"}) {
    Record(Wary({mode}), {"-e", "cpu"});
    EXPECT_GT(SecondsIn(Report(), "ComputeOnTinyStack"), 0) << mode;
  }
}

TEST_F(Unnoticed, AProgramThatHasGainedPrivilegesObeysNoVariable) {
  SKIP_UNLESS(geteuid() == 0, "root");
  WriteFile(scratch_ / "victim", "precious");
  environment_ = {{"SEEP_OUTPUT", scratch_ / "victim"}, {"HEAPPROFILE", scratch_ / "heap"}};
  // A real user that differs from the effective one is what a setuid program starts with.
  EXPECT_EQ(Execute({"setpriv", "--ruid", "65534", Program("gperftools_user")}).status, 2);
  EXPECT_EQ(ReadFile(scratch_ / "victim"), "precious");
  EXPECT_THAT(scratch_.Files(), ElementsAre("victim"));
}

TEST_F(Unnoticed, AnotherInterposerMayComeBeforeOrAfter) {
  SKIP_UNLESS(!kJemalloc.empty(), "jemalloc");
  const std::string other = Program("libinterposer.so");
  for (const std::string& libraries :
       {fmt::format("{}:{}", other, kLibrary), fmt::format("{}:{}", kLibrary, other),
        fmt::format("{}:{}:{}", kJemalloc, other, kLibrary)}) {
    std::filesystem::remove(recording());
    EXPECT_EQ(
        Execute(Preloading(libraries) + Words{"SEEP_INTERVAL=0"} + Wary({"allocate_and_fork"}))
            .status,
        0)
        << libraries;
    EXPECT_EQ(BytesThrough("LeakBlock"), 60 * 80 * 1024) << libraries;
  }
}

class Idle : public Unnoticed {
 protected:
  Idle() { UseRealClock(); }
  static constexpr double kBurst = 320 * 80 * 1024;
};

TEST_F(Idle, TheBurstBeforeAKillIsOnDisk) {
  StartService(Preloading() + Words{"SEEP_INTERVAL=0"} + Wary({"leak_then_block"}));
  kill(service_->pid(), SIGKILL);
  service_->Wait();
  EXPECT_NEAR(BytesThrough("LeakBlock"), kBurst, kBurst / 15);
}

TEST_F(Idle, ABurstThatWasTooFastToRecordIsNamed) {
  Record(Wary({"fill_and_die"}), {}, 128 + SIGKILL);
  const Json report = Report();
  const bool was_recorded = report["memory"]["history"]["rss"].back() > 64 << 20;
  EXPECT_TRUE(was_recorded || std::ranges::count(report["warning_keys"], "unrecorded_growth") == 1)
      << report["warnings"];
}

TEST_F(Idle, AWaitWhoseTimeoutWouldBeginAgainIsLeftAlone) { Record(Wary({"read_terminal"})); }

TEST_F(Idle, ABlockThatIsBeingResizedIsNotCountedTwice) {
  Record(Wary({"grow_buffer"}));
  const Json suspects = Report()["suspects"];
  ASSERT_EQ(suspects.size(), 1) << suspects;
  EXPECT_THAT(suspects[0]["site"].get<std::string>(), testing::StartsWith("GrowBuffer"));
}

TEST_F(Idle, AHostThatHasNoDescriptorLeftIsRecorded) {
  Record(Wary({"exhaust_descriptors"}), {"--interval", "0"}, 128 + SIGKILL);
  EXPECT_NEAR(BytesThrough("LeakBlock"), kBurst, kBurst / 15);
}

TEST_F(Idle, ABlockedProcessAnswersSnapshotAndTop) {
  StartService(Preloading() + Words{"SEEP_INTERVAL=0"} + Wary({"leak_then_block"}));
  EXPECT_THAT(Execute({kSeep, "top", Pid()}).out, testing::ContainsRegex("25.0 MiB.*LeakBlock"));
  const Result snapshot = Execute({kSeep, "snapshot", Pid(), "-o", "now.seep"});
  EXPECT_THAT(snapshot.out, HasSubstr("25.1 MiB live"));
  EXPECT_EQ(snapshot.err, "");
  EXPECT_THAT(Proc("status"), HasSubstr("Threads:\t1\n"));
  ExpectUnharmed();
}

TEST_F(Idle, AttachingToABlockedProcessStartsNoThreadAndLeavesNothing) {
  StartService(Wary({"leak_then_block"}));
  const auto descriptors = [this] { return Execute({"ls", "/proc/" + Pid() + "/fd"}).out; };
  const std::string before = descriptors();
  const auto tool = StartAttach();
  EXPECT_TRUE(IsSeepAtWork());
  EXPECT_THAT(Proc("status"), HasSubstr("Threads:\t1\n"));
  EXPECT_EQ(Execute({kSeep, "detach", Pid()}).err, "");
  EXPECT_FALSE(IsSeepAtWork());
  EXPECT_EQ(descriptors(), before);
  ExpectUnharmed();
}

TEST_F(Idle, GrowthWithoutAnyHookedCallReachesTheLedger) {
  StartService(Words{kSeep, "run", "-o", recording(), "--"} + Wary({"grow_unseen"}));
  const int program = std::stoi(Proc("task/" + Pid() + "/children"));
  for (const double grown : {16 << 20, 32 << 20}) {
    kill(program, SIGUSR1);
    WaitUntil([&] {
      const Profile profile = ReadRecording(recording()).profile;
      return !profile.censuses.empty() && profile.censuses.back().resident > grown;
    });
  }
  kill(program, SIGKILL);
  service_->Wait();
  EXPECT_GT(Report()["memory"]["parts"]["unexplained"], 30 << 20);
}

TEST_F(Idle, TheTicksThatFellDueMeanwhileAreWritten) {
  Execute(Preloading() + Wary({"long_sleeps"}));
  const Profile profile = ReadRecording(recording()).profile;
  constexpr double kSleepSeconds = 0.7;
  for (size_t tick = 1; tick < profile.ticks.size(); ++tick)
    EXPECT_LT(profile.ticks[tick].seconds - profile.ticks[tick - 1].seconds, kSleepSeconds - 0.1)
        << tick;
  EXPECT_NE(Report()["verdict"], "too_short");
}

using Interrupted = Idle;

TEST_F(Interrupted, ARestartableSequenceIsAborted) {
  StartService(Wary({"sequences"}));
  for (int round = 0; round < 3; ++round) Attach("0.001");
  ExpectUnharmed();
}

// The tool is stopped as soon as the process has a tracer, or else once it has attached.
TEST_F(Interrupted, StoppingTheToolDoesNotHoldTheHost) {
  StartService(Wary({"sequences"}));
  Process tool({kSeep, "attach", Pid(), "-o", recording()});
  const auto is_traced = [this] {
    return Proc("status").find("TracerPid:\t0") == std::string::npos;
  };
  while (!is_traced() && !IsSeepAtWork()) ASSERT_FALSE(tool.HasEnded());
  kill(-tool.pid(), SIGSTOP);
  WaitUntil([&] { return IsSeepAtWork() && !is_traced(); });
  ExpectUnharmed();
}

TEST_F(Interrupted, AFilterThatTheToolSharesIsTriedOnItsHelper) {
  const Words sandboxed = Wary({"forbid", std::to_string(SYS_tkill)});
  StartService(sandboxed + Wary({"leak_then_block"}));
  const Result tool = Execute(sandboxed + Words{kSeep, "attach", Pid(), "-d", "0.01"});
  EXPECT_EQ(tool.status, 1);
  EXPECT_THAT(tool.err, HasSubstr("seccomp filter"));
  ExpectUnharmed();
}

TEST(FilesOfAProcess, NoLinkLeadsOutOfItsRoot) {
  namespace fs = std::filesystem;
  const Scratch scratch;
  fs::create_directories(scratch / "root/lib");
  WriteFile(scratch / "secret", "outside");
  WriteFile(scratch / "root/secret", "inside");
  fs::create_symlink(scratch / "secret", scratch / "root/lib/absolute");
  fs::create_symlink("../../secret", scratch / "root/lib/relative");
  fs::create_symlink("/lib/relative", scratch / "root/chain");
  fs::create_symlink("loop", scratch / "root/loop");
  ASSERT_EQ(mkfifo((scratch / "root/pipe").c_str(), 0600), 0);
  const Descriptor root(open((scratch / "root").c_str(), O_RDONLY | O_DIRECTORY));
  for (const char* path : {"/secret", "/../secret", "/lib/relative", "/chain"})
    EXPECT_EQ(ReadFile(OpenInRoot(root, path).path()), "inside") << path;
  for (const char* path : {"/lib/absolute", "/loop", "/pipe", "/lib", "/"})
    EXPECT_FALSE(OpenInRoot(root, path)) << path;
}

}  // namespace
}  // namespace seep::test
