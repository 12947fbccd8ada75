// Processes that fork, exec, become daemons and give up privileges.
#include <fcntl.h>
#include <grp.h>
#include <linux/capability.h>
#include <linux/filter.h>
#include <pthread.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <filesystem>
#include <vector>

#include "interpose/platform/syscall.h"
#include "tests/programs/newer_system.h"
#include "tests/programs/service.h"

namespace {

constexpr uid_t kNobody = 65534;

OWN_FRAME void LeakInWorker() { Use(malloc(80 * kKiB), 80 * kKiB); }

void Work(char**) {
  Serve([](int) { LeakInWorker(); });
}

template <typename Body>
void InChild(Body body) {
  const pid_t child = fork();
  if (child == 0) {
    body();
    _exit(0);
  }
  int status = 1;
  REQUIRE(waitpid(child, &status, 0) == child && status == 0);
}

// seep asks the allocator for its totals meanwhile. The heap keeps changing, so it asks
// often.
void ForkOften(char**) {
  std::vector<void*> blocks;
  for (int round = 0; round < 600; ++round) {
    blocks.push_back(Use(malloc(64 * kKiB), 64 * kKiB));
    InChild([] { free(Use(malloc(kMiB), kKiB)); });
  }
}

// A cancellation unwinds through the hook on pthread_join.
void CancelJoin(char**) {
  const auto join_main = [](void* main) -> void* {
    pthread_join(*static_cast<pthread_t*>(main), nullptr);
    return nullptr;
  };
  pthread_t main = pthread_self();
  pthread_t joiner;
  void* result = nullptr;
  REQUIRE(pthread_create(&joiner, nullptr, join_main, &main) == 0);
  REQUIRE(pthread_cancel(joiner) == 0 && pthread_join(joiner, &result) == 0);
  REQUIRE(result == PTHREAD_CANCELED);
}

void ForkAmidThreads(char**) {
  std::atomic<int> begun{0};
  for (int i = 0; i < 3; ++i)
    std::thread([&begun] {
      ++begun;
      pause();
    }).detach();
  while (begun < 3) usleep(100);
  InChild([] { Work(nullptr); });
}

void Worker(char**) {
  InChild([] { Work(nullptr); });
}

void UnprivilegedWorker(char**) {
  InChild([] { REQUIRE(setuid(kNobody) == 0); });
  InChild([] {
    REQUIRE(setgid(kNobody) == 0 && setuid(kNobody) == 0);
    Work(nullptr);
  });
}

// Closes all descriptors, and gives the numbers to a file that must stay empty.
void CloseAndWork(char** arguments) {
  closefrom(0);
  for (int expected = 0; expected < 1000; ++expected) {
    const int canary = open(arguments[0], O_RDWR | O_CREAT, 0600);
    REQUIRE(canary >= 0 && (canary == expected || arguments[1] != nullptr));
  }
  REQUIRE(chdir("/") == 0);
  Work(nullptr);
}

void Daemon(char** arguments) {
  if (fork() != 0) {
    seep::Syscall(SYS_exit_group, 0);  // unseen, as in daemon(3)
  }
  REQUIRE(setsid() > 0);
  if (fork() != 0) _exit(0);
  CloseAndWork(arguments);
}

// The two calls get `action`; all others are allowed.
void Filter(unsigned first, unsigned second, unsigned action) {
  std::array<sock_filter, 5> code = {{
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),  // the number of the call
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, first, 1, 0),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, second, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, action),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  }};
  const sock_fprog filter{code.size(), code.data()};
  REQUIRE(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
  REQUIRE(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC, &filter) == 0);
}

// Executes the arguments where no thread may have a descriptor table of its own, or where only the
// old way to one exists.
void WithoutUnshare(char** arguments) {
  const bool is_old_kernel = std::string_view(arguments[0]) == "old_kernel";
  Filter(SYS_close_range, is_old_kernel ? SYS_close_range : SYS_unshare, SECCOMP_RET_ERRNO | EPERM);
  execv(arguments[1], arguments + 1);
}

// A "tight" sandbox forbids calls that seep makes.
void Sandbox(char** arguments) {
  const bool is_tight = std::string_view(arguments[0]) == "tight";
  Filter(is_tight ? SYS_prctl : SYS_reboot, is_tight ? SYS_pwrite64 : SYS_ptrace,
         SECCOMP_RET_KILL_PROCESS);
  Work(nullptr);
  InChild(DecoyChurn);
}

// Takes the number of one more call to forbid.
void ChangeUserInSandbox(char** arguments) {
  Filter(SYS_geteuid, atoi(arguments[0]), SECCOMP_RET_KILL_PROCESS);
  REQUIRE(setuid(65534) == 0 || errno == EPERM);
  Work(nullptr);
}

void ExecAfterWork(char** arguments) {
  Work(nullptr);
  execvp(arguments[0], arguments);
}

// Forks while other threads are inside seep. They rest while each child runs, which costs far less.
void ForkStorm(char**) {
  std::atomic<bool> done = false;
  std::atomic<bool> is_resting = false;
  std::atomic<int> rounds = 0;
  std::vector<std::thread> threads(3);
  for (std::thread& thread : threads) {
    thread = std::thread([&] {
      for (; !done; ++rounds) {
        is_resting.wait(true);
        DecoyChurn();
      }
    });
  }
  for (int i = 0; i < 300; ++i) {
    for (const int before = rounds; rounds < before + 3;) usleep(20);
    const pid_t child = fork();
    if (child == 0) {
      DecoyChurn();
      if (i % 3 == 0) execlp("true", "true", nullptr);
      i % 3 == 1 ? exit(0) : _exit(0);
    }
    is_resting = true;
    int status = 1;
    REQUIRE(waitpid(child, &status, 0) == child && status == 0);
    is_resting = false;
    is_resting.notify_all();
  }
  // NOLINTNEXTLINE(clang-analyzer-security.insecureAPI.vfork)
  if (vfork() == 0) _exit(0);
  done = true;
  for (std::thread& thread : threads) thread.join();
  LeakInWorker();
}

void MainThreadLeaves(char**) {
  printf("buffered");
  std::thread(Work, nullptr).detach();
  pthread_exit(nullptr);
}

void ExitUnderLoad(char**) {
  for (int i = 0; i < 4; ++i) {
    std::thread([] {
      for (;;) DecoyChurn();
    }).detach();
  }
  std::this_thread::sleep_for(std::chrono::milliseconds(50));
  exit(7);
}

// Any other thread that let the signal in would die of it.
void WaitForSignal(char**) {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGTERM);
  sigprocmask(SIG_BLOCK, &signals, nullptr);
  kill(getpid(), SIGTERM);
  std::this_thread::sleep_for(std::chrono::milliseconds(100));
  int signal = 0;
  REQUIRE(sigwait(&signals, &signal) == 0);
}

void UnshareUser(char** arguments) {
  const long result =
      arguments[0] == nullptr ? unshare(CLONE_NEWUSER) : syscall(SYS_unshare, CLONE_NEWUSER);
  printf("%d\n", result == 0 ? 0 : errno);
  Work(nullptr);
}

// As setpriv does. Only this thread gets its capabilities back.
void KeepCapabilities(char**) {
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
  std::array<__user_cap_data_struct, 2> capabilities{};
  REQUIRE(syscall(SYS_capget, &header, capabilities.data()) == 0);
  REQUIRE(prctl(PR_SET_KEEPCAPS, 1) == 0 && setresuid(kNobody, kNobody, kNobody) == 0);
  REQUIRE(syscall(SYS_capset, &header, capabilities.data()) == 0);
  REQUIRE(setresgid(kNobody, kNobody, kNobody) == 0 && setgroups(0, nullptr) == 0);
  Work(nullptr);
}

void ListDescriptors(char**) {
  std::this_thread::sleep_for(std::chrono::milliseconds(100));
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd")) {
    puts(entry.path().filename().c_str());
  }
}

}  // namespace

int main(int, char** argv) {
  return RunMode(argv, {
                           {"work", Work},
                           {"fork_often", ForkOften},
                           {"cancel_join", CancelJoin},
                           {"fork_amid_threads", ForkAmidThreads},
                           {"worker", Worker},
                           {"unprivileged_worker", UnprivilegedWorker},
                           {"close_and_work", CloseAndWork},
                           {"daemon", Daemon},
                           {"without_unshare", WithoutUnshare},
                           {"sandbox", Sandbox},
                           {"change_user_in_sandbox", ChangeUserInSandbox},
                           {"exec_after_work", ExecAfterWork},
                           {"raw_exit", [](char**) { syscall(SYS_exit, 7); }},
                           {"fork_storm", ForkStorm},
                           {"main_thread_leaves", MainThreadLeaves},
                           {"exit_under_load", ExitUnderLoad},
                           {"wait_for_signal", WaitForSignal},
                           {"unshare_user", UnshareUser},
                           {"keep_capabilities", KeepCapabilities},
                           {"list_descriptors", ListDescriptors},
                       });
}
