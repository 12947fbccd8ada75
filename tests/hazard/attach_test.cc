// Attaching and detaching do no harm, wherever they find the process.
#include <random>

#include "tests/support/attaching.h"

namespace seep::test {
namespace {

class AttachHazards : public WithService<Profiling> {
 protected:
  AttachHazards() { UseRealClock(); }

  void StartBusy(const std::string& threads, const std::string& program = "running") {
    StartService({Program(program), "busy", Program("libplugin_a.so"), threads});
  }

  long AnonymousKib() const {
    const std::string status = Proc("status");
    return std::stol(status.substr(status.find("RssAnon:") + 8));
  }

  void AttachOften() {
    Attach("0.05");
    const long after_first = AnonymousKib();
    for (int round = 1; round < Rounds(20) && !HasFailure(); ++round)
      Attach(round % 2 == 0 ? "0.001" : "0.05");
    EXPECT_LT(AnonymousKib() - after_first, 2048);
    EXPECT_FALSE(IsSeepAtWork());
    ExpectUnharmed();
  }
};

TEST_F(AttachHazards, OneThreadBusyInMallocDlopenAndFork) {
  StartBusy("1");
  AttachOften();
}

TEST_F(AttachHazards, ThreeThreadsBusyInMallocDlopenAndFork) {
  StartBusy("3");
  AttachOften();
}

TEST_F(AttachHazards, OneThreadBusyInALinkedJemalloc) {
  SKIP_UNLESS(std::filesystem::exists(Program("running_with_jemalloc")), "the static allocators");
  StartBusy("1", "running_with_jemalloc");
  AttachOften();
}

TEST_F(AttachHazards, ThreeThreadsBusyInALinkedJemalloc) {
  SKIP_UNLESS(std::filesystem::exists(Program("running_with_jemalloc")), "the static allocators");
  StartBusy("3", "running_with_jemalloc");
  AttachOften();
}

TEST_F(AttachHazards, DetachingGivesBackTheMemoryOfAFullRecording) {
  StartService({Program("running"), "idle"});
  const long before = AnonymousKib();
  AttachWhileServing({"--interval", "0"});
  EXPECT_LT(AnonymousKib() - before, 400);
}

TEST_F(AttachHazards, TheToolIsKilledAtAnyMoment) {
  StartBusy("1");
  std::mt19937 random(5);
  for (int round = 0; round < Rounds(40); ++round) {
    Process tool({kSeep, "attach", Pid(), "-o", recording()});
    // From when it first takes hold of the process, where that can be seen.
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::milliseconds(100);
    while (Proc("status").find("TracerPid:\t0") != std::string::npos &&
           std::chrono::steady_clock::now() < deadline) {
    }
    std::this_thread::sleep_for(std::chrono::microseconds(random() % 4000));
    // The tracer is a helper in a session of its own.
    const std::string status = Proc("status");
    if (const int tracer = std::stoi(status.substr(status.find("TracerPid:") + 10)))
      kill(tracer, SIGKILL);
    kill(tool.pid(), SIGKILL);
    tool.Wait();
    WaitUntil([this] { return Execute({"pgrep", "-f", recording()}).out.empty(); });
    // It then waits for a tool that never comes.
    if (IsSeepAtWork()) Execute({kSeep, "detach", Pid()});
  }
  WaitUntil([this] { return !IsSeepAtWork(); });
  Process tool({kSeep, "attach", Pid(), "-o", scratch_ / "last.seep"});
  WaitUntil([this] { return std::filesystem::exists(scratch_ / "last.seep") && IsSeepAtWork(); });
  kill(tool.pid(), SIGKILL);
  WaitUntil([this] { return !IsSeepAtWork(); });
  ExpectUnharmed();
}

TEST_F(AttachHazards, TheProcessEndsWithItsMainThreadsPthreadExit) {
  StartService({Program("running"), "leave_by_main_thread"});
  ASSERT_EQ(Execute({kSeep, "attach", Pid(), "-b", "-o", recording()}).status, 0);
  EXPECT_EQ(ExpectUnharmed().out, "ready\nwaiting\nflushed");
}

TEST_F(AttachHazards, ABlockedRealTimeSignalStaysPending) {
  StartService({Program("plain_c"), "when_told"}, [] {
    sigset_t blocked;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGRTMIN);
    sigprocmask(SIG_BLOCK, &blocked, nullptr);
  });
  kill(service_->pid(), SIGRTMIN);
  Interrupt(*StartAttach());
  ExpectUnharmed(128 + SIGTERM);
}

TEST_F(AttachHazards, TheLoadersErrorAndABlockedSignalStayPending) {
  StartService({Program("running"), "keep_state"});
  Attach("0.05");
  ExpectUnharmed();
}

TEST_F(AttachHazards, AProcessThatOnlyCopiesMemoryCanBeEntered) {
  StartService({Program("running"), "copy"});
  Attach("0.05");
  ExpectUnharmed();
}

class AttachWhileBlocked : public AttachHazards, public testing::WithParamInterface<const char*> {};

TEST_P(AttachWhileBlocked, TheCallGoesOn) {
  StartService({Program("running"), "blocked", GetParam()});
  Attach("0.05");
  Attach("0.05");
  ExpectUnharmed();
}

INSTANTIATE_TEST_SUITE_P(Calls, AttachWhileBlocked,
                         testing::Values("epoll", "poll", "fgets", "wait", "sleep", "sigtimedwait"),
                         [](const auto& test) { return test.param; });

class AttachAmidSignals : public AttachWhileBlocked {};

TEST_P(AttachAmidSignals, EachEndsOneCallAndNothingElseDoes) {
  const Words command = {Program("running"), "signalled", GetParam()};
  for (const Words& stack : {Words{}, Words{"own_stack"}}) {
    StartService(command + stack);
    while (std::ranges::count(service_->OutputSoFar(), '+') < Rounds(30) && !HasFailure())
      Attach("0.001");
    ExpectUnharmed();
  }
}

INSTANTIATE_TEST_SUITE_P(Calls, AttachAmidSignals, testing::Values("epoll", "poll"),
                         [](const auto& test) { return test.param; });

class AttachDuringTransfer : public AttachWhileBlocked {};

TEST_P(AttachDuringTransfer, NoByteIsLeftOut) {
  const Words command = {Program("running"), "transfer", GetParam()};
  for (const Words& pace : {Words{}, Words{"slow"}}) {
    StartService(command + pace);
    for (int round = 0; round < 3; ++round) Attach("0.001");
    ExpectUnharmed();
  }
}

INSTANTIATE_TEST_SUITE_P(Calls, AttachDuringTransfer,
                         testing::Values("write", "writev", "sendmsg", "read", "getrandom"),
                         [](const auto& test) { return test.param; });

}  // namespace
}  // namespace seep::test
