// Programs with one thread that would notice a guest: by its thread, its memory, its system calls,
// or what it puts on their stacks. Others among them give it no time to work.
#include <fcntl.h>
#include <linux/capability.h>
#include <linux/filter.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/rseq.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <termios.h>
#include <ucontext.h>

#include <array>
#include <cfenv>
#include <csignal>
#include <fstream>
#include <span>
#include <string>

#include "interpose/platform/syscall.h"
#include "tests/programs/burn.h"
#include "tests/programs/newer_system.h"
#include "tests/programs/service.h"

namespace {

// No hook sees this.
long RawCall(long number, long first) { return seep::EnterKernel(number, {first}); }

long StatusField(const std::string& name) {
  std::ifstream status("/proc/self/status");
  for (std::string line; std::getline(status, line);) {
    if (line.starts_with(name + ":")) return std::stol(line.substr(name.size() + 1));
  }
  return -1;
}

OWN_FRAME void LeakBlock() { Use(malloc(80 * kKiB), 80 * kKiB); }

void CountThreads(char**) {
  Serve([](int step) {
    LeakBlock();
    if (step == kSteps / 2) {
      printf("%ld\n", StatusField("Threads"));
      std::thread([] { printf("%ld\n", StatusField("Threads")); }).join();
    }
  });
}

// Takes the limit in KiB, or else prints how much it needs.
void LockAll(char** arguments) {
  if (arguments[0] == nullptr) {
    printf("%ld\n", StatusField("VmSize"));
    return;
  }
  const rlim_t bytes = std::stoul(arguments[0]) * kKiB;
  const rlimit limit{bytes, bytes};
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
  std::array<__user_cap_data_struct, 2> none{};
  REQUIRE(setrlimit(RLIMIT_MEMLOCK, &limit) == 0 && syscall(SYS_capset, &header, none.data()) == 0);
  const int error = mlockall(MCL_CURRENT | MCL_FUTURE) == 0 ? 0 : errno;
  LeakBlock();
  printf("%d %ld\n", error, StatusField("VmLck"));
}

void AllocateAndFork(char**) {
  for (int block = 0; block < 60; ++block) LeakBlock();
  free(Use(reallocarray(nullptr, 8, 8), 1));
  munmap(mmap(nullptr, 1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 1);
  const pid_t child = fork();
  if (child == 0) {
    for (int block = 0; block < 20; ++block) LeakBlock();
    exit(0);
  }
  int status = 1;
  REQUIRE(waitpid(child, &status, 0) == child && status == 0);
}

// Takes the number of the call to be killed for, and perhaps a command to execute.
void Forbid(char** arguments) {
  std::array<sock_filter, 4> code = {{
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, static_cast<unsigned>(std::stoi(arguments[0])), 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  }};
  const sock_fprog filter{code.size(), code.data()};
  const rlimit no_core{0, 0};
  REQUIRE(setrlimit(RLIMIT_CORE, &no_core) == 0 && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
  REQUIRE(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &filter) == 0);
  if (arguments[1] != nullptr) execvp(arguments[1], arguments + 1);
  AllocateAndFork(nullptr);
}

char* StackAboveGuard() {
  constexpr size_t kGuard = 64 * kKiB;
  auto* pages = static_cast<char*>(
      mmap(nullptr, 2 * kGuard, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  REQUIRE(pages != MAP_FAILED && mprotect(pages, kGuard, PROT_NONE) == 0);
  return pages + kGuard;
}

void InCoroutine(size_t stack_bytes, void (*body)()) {
  ucontext_t caller{};
  ucontext_t coroutine{};
  getcontext(&coroutine);
  coroutine.uc_stack = {StackAboveGuard(), 0, stack_bytes};
  coroutine.uc_link = &caller;
  makecontext(&coroutine, body, 0);
  swapcontext(&caller, &coroutine);
}

OWN_FRAME void AllocateOnTinyStack() {
  for (int round = 0; round < 2000; ++round) {
    free(Use(realloc(Use(malloc(1000), 1), 2000), 1));
    Use(malloc(4 * kKiB), 1);
    munmap(mmap(nullptr, 4 * kKiB, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 4 * kKiB);
  }
  usleep(1);
}

OWN_FRAME void ComputeOnTinyStack() { Burn(0.2); }

void SmallSignalStack(char**) {
  stack_t seen{};
  REQUIRE(sigaltstack(nullptr, &seen) == 0 && seen.ss_flags == SS_DISABLE);
  const stack_t small{StackAboveGuard(), 0, 2 * kKiB};
  // A kernel may refuse a stack that is too small for its own frames.
  if (sigaltstack(&small, nullptr) == 0) {
    REQUIRE(sigaltstack(nullptr, &seen) == 0 && seen.ss_sp == small.ss_sp &&
            seen.ss_size == small.ss_size);
  }
  ComputeOnTinyStack();
}

// Returns whether the thread came to the end of a restartable sequence that the kernel had given
// up.
OWN_FRAME bool WasResumedInSequence(rseq* area) {
  uint64_t sequence = 1;
#if defined(__aarch64__)
  asm volatile(
      ".pushsection .data.rel, \"aw\"\n"
      ".balign 32\n"
      "9: .quad 0, 1f, 3f - 1f, 4f\n"
      ".popsection\n"
      "adrp x9, 9b\n"
      "add x9, x9, :lo12:9b\n"
      "str x9, %1\n"
      "1: mov x9, #50000\n"
      "2: subs x9, x9, #1\n"
      "b.ne 2b\n"
      "ldr %0, %1\n"
      "3: b 5f\n"
      ".inst 0xd428bc00\n"  // RSEQ_SIG
      "4: mov %0, #1\n"
      "5:"
      : "+&r"(sequence), "+m"(area->rseq_cs)
      :
      : "x9", "memory", "cc");
#else
  asm volatile(
      ".pushsection .data.rel, \"aw\"\n"
      ".balign 32\n"
      "9: .quad 0, 1f, 3f - 1f, 4f\n"
      ".popsection\n"
      "lea 9b(%%rip), %%rcx\n"
      "mov %%rcx, %1\n"
      "1: mov $50000, %%ecx\n"
      "2: loop 2b\n"
      "mov %1, %0\n"
      "3: jmp 5f\n"
      ".long %c2\n"
      "4: mov $1, %0\n"
      "5:"
      : "+&r"(sequence), "+m"(area->rseq_cs)
      : "i"(RSEQ_SIG)
      : "rcx", "memory", "cc");
#endif
  return sequence == 0;
}

volatile std::sig_atomic_t is_ending = 0;

void SayReady() {
  signal(SIGTERM, [](int) { is_ending = 1; });
  puts("ready");
  fflush(stdout);
}

void RunSequences(char**) {
  auto* area =
      reinterpret_cast<rseq*>(static_cast<char*>(__builtin_thread_pointer()) + __rseq_offset);
  SayReady();
  while (is_ending == 0) {
    REQUIRE(!WasResumedInSequence(area));
    for (int round = 0; round < 5000; ++round) asm volatile("");
  }
}

void LeakThenBlock(char**) {
  for (int block = 0; block < 320; ++block) LeakBlock();
  SayReady();
  while (is_ending == 0) pause();
}

// Each signal makes it touch more memory that no hook has seen.
void GrowUnseen(char**) {
  constexpr long kBytes = 64 * kMiB;
  const std::span table(
      reinterpret_cast<char*>(seep::EnterKernel(
          SYS_mmap, {0, kBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1})),
      kBytes);
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGUSR1);
  sigprocmask(SIG_BLOCK, &signals, nullptr);
  signal(SIGUSR1, [](int) {});
  SayReady();
  sigemptyset(&signals);
  for (size_t used = 0; used < table.size(); used += 16 * kMiB) {
    sigsuspend(&signals);
    Use(&table[used], 16 * kMiB);
  }
  pause();
}

// It dies with no descriptor left, unless the limit has changed or there is one after all.
void ExhaustDescriptors(char**) {
  constexpr rlim_t kLimit = 32;
  rlimit limit{kLimit, 2 * kLimit};
  REQUIRE(setrlimit(RLIMIT_NOFILE, &limit) == 0);
  while (dup(0) >= 0) {
  }
  for (int block = 0; block < 320; ++block) LeakBlock();
  REQUIRE(getrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_cur == kLimit && dup(0) < 0);
  raise(SIGKILL);
}

void WatchFloatingPoint(char**) {
  feclearexcept(FE_ALL_EXCEPT);
  feenableexcept(FE_ALL_EXCEPT);
  for (int block = 0; block < 100; ++block) {
    LeakBlock();
    usleep(1000);
  }
  REQUIRE(fetestexcept(FE_ALL_EXCEPT) == 0);
}

void ForbidCounter(char**) {
  REQUIRE(prctl(PR_SET_TSC, PR_TSC_SIGSEGV) == 0);
  for (int block = 0; block < 100; ++block) LeakBlock();
}

// It does what a daemon does, under the given limit. The call of prctl makes seep keep its files.
void ReopenStreams(char** arguments) {
  const rlimit limit{std::stoul(arguments[0]), std::stoul(arguments[1])};
  REQUIRE(setrlimit(RLIMIT_NOFILE, &limit) == 0 && close(0) == 0 && close(1) == 0);
  prctl(PR_SET_DUMPABLE, 0);
  for (int descriptor = 0; descriptor < 2; ++descriptor)
    REQUIRE(open("/dev/null", O_RDWR) == descriptor);
  int highest = 0;
  for (int next = 0; (next = dup(0)) >= 0;) highest = next;
  fprintf(stderr, "%d", highest);
}

// Root is exempt from the limit, and no other process may have this user.
void UseLastThread(char**) {
  const rlimit limit{2, 2};
  REQUIRE(setrlimit(RLIMIT_NPROC, &limit) == 0 && setuid(1'000'000 + getpid()) == 0);
  std::thread(LeakBlock).join();
}

// The read must time out after two seconds, in which the tool finds the process silent.
void ReadTerminal(char**) {
  const int master = posix_openpt(O_RDWR | O_NOCTTY);
  REQUIRE(master >= 0 && grantpt(master) == 0 && unlockpt(master) == 0);
  const int terminal = open(ptsname(master), O_RDWR | O_NOCTTY);
  termios settings{};
  REQUIRE(tcgetattr(terminal, &settings) == 0);
  cfmakeraw(&settings);
  settings.c_cc[VMIN] = 0;
  settings.c_cc[VTIME] = 20;
  REQUIRE(tcsetattr(terminal, TCSANOW, &settings) == 0);
  alarm(15);
  char byte = 0;
  REQUIRE(read(terminal, &byte, 1) == 0);
}

OWN_FRAME void GrowBuffer(char**) {
  constexpr size_t kStep = 100 * kKiB;
  char* buffer = nullptr;
  for (size_t step = 0; step < 600; ++step) {
    buffer = static_cast<char*>(realloc(buffer, (step + 1) * kStep));
    Use(buffer + step * kStep, kStep);
    const timespec length{0, 3'000'000};
    RawCall(SYS_nanosleep, reinterpret_cast<long>(&length));
  }
}

void FillAndDie(char**) {
  Use(malloc(100 * kMiB), 100 * kMiB);
  raise(SIGKILL);
}

void LeakBetweenLongSleeps(char**) {
  for (int round = 0; round < 3; ++round) {
    Use(malloc(8 * kMiB), 8 * kMiB);
    const timespec length{0, 700'000'000};
    RawCall(SYS_nanosleep, reinterpret_cast<long>(&length));
  }
}

}  // namespace

int main(int, char** argv) {
  return RunMode(
      argv,
      {
          {"count_threads", CountThreads},
          {"raw_exit", [](char**) { RawCall(SYS_exit, 7); }},
          {"raw_unshare", [](char**) { printf("%ld\n", RawCall(SYS_unshare, CLONE_NEWUSER)); }},
          {"lock_all", LockAll},
          {"forbid", Forbid},
          {"allocate_and_fork", AllocateAndFork},
          {"allocate_in_coroutine", [](char**) { InCoroutine(kKiB, AllocateOnTinyStack); }},
          {"compute_in_coroutine", [](char**) { InCoroutine(2 * kKiB, ComputeOnTinyStack); }},
          {"small_signal_stack", SmallSignalStack},
          {"sequences", RunSequences},
          {"leak_then_block", LeakThenBlock},
          {"exhaust_descriptors", ExhaustDescriptors},
          {"grow_unseen", GrowUnseen},
          {"floating_point", WatchFloatingPoint},
          {"forbid_counter", ForbidCounter},
          {"reopen_streams", ReopenStreams},
          {"last_thread", UseLastThread},
          {"read_terminal", ReadTerminal},
          {"grow_buffer", GrowBuffer},
          {"fill_and_die", FillAndDie},
          {"long_sleeps", LeakBetweenLongSleeps},
      });
}
