#include "report/os/child_process.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstring>
#include <utility>

#include "report/model/error.h"

namespace seep {
namespace {

constexpr std::array kPassedOn = {SIGHUP,  SIGINT,   SIGQUIT, SIGTERM, SIGUSR1,
                                  SIGUSR2, SIGWINCH, SIGURG,  SIGPWR};

int AwaitChild(pid_t child, const sigset_t& signals, std::function<void(int pid)> before_ending,
               const std::function<void(int pid)>& meanwhile, rusage& usage) {
  // The first calls come sooner, since a command may delete its recording as it starts.
  constexpr long kLongestPeriod = 250'000'000;
  for (timespec period{0, kLongestPeriod / 8};;
       period.tv_nsec = std::min(2 * period.tv_nsec, kLongestPeriod)) {
    siginfo_t info{};
    const int signal = sigtimedwait(&signals, &info, meanwhile ? &period : nullptr);
    int status = 0;
    if (wait4(child, &status, WNOHANG, &usage) == child) return status;
    if (signal < 0 && meanwhile) meanwhile(child);
    // The terminal sends its signals to the whole process group, so the child has those already.
    const bool child_has_it =
        (info.si_code == SI_KERNEL && signal != SIGHUP && getpgid(child) == getpgrp()) ||
        info.si_pid == child;
    if (signal <= 0 || signal == SIGCHLD || child_has_it) continue;
    if (before_ending != nullptr && (signal == SIGINT || signal == SIGTERM))
      std::exchange(before_ending, nullptr)(child);
    kill(child, signal);
  }
}

}  // namespace

ChildResult RunChild(const std::filesystem::path& program, std::vector<std::string> arguments,
                     const std::function<void()>& prepare,
                     std::function<void(int pid)> before_ending,
                     const std::function<void(int pid)>& meanwhile) {
  std::vector<char*> argv(arguments.size() + 1);
  for (size_t at = 0; at < arguments.size(); ++at) argv[at] = arguments[at].data();
  sigset_t signals;
  sigset_t original_mask;
  sigemptyset(&signals);
  sigaddset(&signals, SIGCHLD);
  for (const int signal : kPassedOn) sigaddset(&signals, signal);
  for (int signal = SIGRTMIN; signal <= SIGRTMAX; ++signal) sigaddset(&signals, signal);
  sigprocmask(SIG_BLOCK, &signals, &original_mask);
  const auto original_on_child =
      std::signal(SIGCHLD, SIG_DFL);  // if ignored, the status would be lost

  std::array<int, 2> errors{};
  const auto start = std::chrono::steady_clock::now();
  ChildResult result{pipe2(errors.data(), O_CLOEXEC) == 0 ? fork() : -1};
  if (result.pid < 0) throw Error("cannot start {}: {}", program.string(), std::strerror(errno));
  if (result.pid == 0) {
    prepare();
    std::signal(SIGCHLD, original_on_child);
    sigprocmask(SIG_SETMASK, &original_mask, nullptr);
    execvp(program.c_str(), argv.data());  // unlike execv, it also runs a script without "#!"
    const int error = errno;
    _exit(write(errors[1], &error, sizeof error) > 0 ? 127 : 126);
  }

  close(errors[1]);
  if (read(errors[0], &result.exec_error, sizeof result.exec_error) <= 0) result.exec_error = 0;
  close(errors[0]);
  rusage usage{};
  const int status = AwaitChild(result.pid, signals, std::move(before_ending), meanwhile, usage);
  result.termination = {
      WIFEXITED(status) ? WEXITSTATUS(status) : 0, WIFSIGNALED(status) ? WTERMSIG(status) : 0,
      std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count(),
      static_cast<uint64_t>(usage.ru_maxrss) << 10};
  // A second signal to the group must not cost the verdict.
  const timespec now{};
  while (sigtimedwait(&signals, nullptr, &now) > 0) {
  }
  sigprocmask(SIG_SETMASK, &original_mask, nullptr);
  return result;
}

}  // namespace seep
