// Services to attach to. Each says "ready", runs until SIGTERM, and exits with 0 if nothing harmed
// it.
#include <dlfcn.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <poll.h>
#include <pthread.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <numeric>
#include <string>
#include <utility>
#include <vector>

#include "tests/programs/newer_system.h"
#include "tests/programs/service.h"

namespace {

using namespace std::chrono_literals;

constexpr size_t kPerStep = 80 * kKiB;

std::atomic<bool> is_ending{false};

void Ready() {
  signal(SIGTERM, [](int) { is_ending = true; });
  prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
  puts("ready");
  fflush(stdout);
}

// Serves for two seconds each time that the test says so.
template <typename Step>
void Pace(Step step) {
  DecoyTable();
  Ready();
  for (int index = 0; AwaitTest(is_ending);) {
    for (const int end = index + kSteps; index < end; ++index) {
      DecoyChurn();
      step(index);
      Pause(kStepLength);
    }
  }
}

OWN_FRAME void LeakOrder() {
  Use(new char[kPerStep], kPerStep);  // line of LeakOrder
}

// The program takes these before seep is there, and compares them as cJSON does.
void* (*volatile stored_malloc)(size_t) = nullptr;
void (*volatile stored_free)(void*) = nullptr;

OWN_FRAME void LeakByPointer() { Use(stored_malloc(kPerStep), kPerStep); }

OWN_FRAME void DecoyFreedByPointer(int step) {
  static std::array<void*, 31> slots{};
  void*& slot = slots[step % slots.size()];
  stored_free(slot);
  slot = Use(malloc(kPerStep + step % 97 * kKiB), kPerStep);
}

OWN_FRAME void* PresentFree() { return reinterpret_cast<void*>(&free); }

void UseStoredPointers(char**) {
  stored_malloc = malloc;
  stored_free = free;
  for (int step = 0; step < kSteps; ++step) DecoyFreedByPointer(step);
  Pace([](int step) {
    REQUIRE(reinterpret_cast<void*>(stored_free) == PresentFree());
    LeakByPointer();
    DecoyFreedByPointer(step);
  });
}

OWN_FRAME void CommitPages(char* arena, int step) {
  REQUIRE(mprotect(arena + step * kPerStep, kPerStep, PROT_READ | PROT_WRITE) == 0);
  Use(arena + step * kPerStep, kPerStep);
}

void Commit(char**) {
  void* arena =
      mmap(nullptr, 8192 * kMiB, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  Pace([arena](int step) { CommitPages(static_cast<char*>(arena), step); });
}

OWN_FRAME void ReplaceEntry(void*& slot) {
  free(slot);
  slot = Use(malloc(16 * kKiB), 16 * kKiB);
}

// It takes half a minute to replace all its entries.
void TurnOver(char**) {
  std::vector<void*> slots(8000);
  for (void*& slot : slots) ReplaceEntry(slot);
  Pace([&slots](int step) { ReplaceEntry(slots[step % slots.size()]); });
}

// Loads the library at its first step, and never looks anything up in it by its handle.
void LoadLater(char** arguments) {
  void (*process)(size_t) = nullptr;
  Pace([&](int) {
    if (process == nullptr && dlopen(arguments[0], RTLD_LAZY | RTLD_GLOBAL) != nullptr) {
      process = reinterpret_cast<void (*)(size_t)>(dlsym(RTLD_DEFAULT, "Process"));
    }
    if (process != nullptr) process(kPerStep);
  });
}

void CheckBlocks() {
  std::array<char*, 64> blocks{};
  for (size_t i = 0; i < blocks.size(); ++i)
    blocks[i] = static_cast<char*>(Use(malloc(16 << i % 12), 16));
  for (char* block : blocks) {
    block = static_cast<char*>(realloc(block, 3000));
    REQUIRE(block[0] == 1 && block[15] == 1);
    free(block);
  }
}

// The sums stay in vector registers, and errno stays set, across any interruption.
void CheckRegisters() {
  errno = EDOM;
  double sum = 0;
  for (int i = 0; i < 20000; ++i) {
    sum += 0.5;
#if defined(__aarch64__)
    asm volatile("" : "+w"(sum) : : "memory");
#else
    asm volatile("" : "+x"(sum) : : "memory");
#endif
  }
  REQUIRE(sum == 10000 && errno == EDOM);
}

void CheckLoader(const char* library, bool is_alone) {
  void* handle = dlopen(library, RTLD_NOW);
  REQUIRE(handle != nullptr && dlsym(handle, "Process") != nullptr && dlclose(handle) == 0);
  REQUIRE(!is_alone || dlopen(library, RTLD_NOW | RTLD_NOLOAD) == nullptr);
}

void CheckFork(const char* library, bool is_alone) {
  const pid_t child = fork();
  if (child == 0) {
    alarm(20);
    CheckBlocks();
    if (is_alone) CheckLoader(library, true);
    _exit(0);
  }
  int status = 1;
  REQUIRE(waitpid(child, &status, 0) == child && status == 0);
}

// Arguments: a library, and how many threads.
void Busy(char** arguments) {
  const long count = strtol(arguments[1], nullptr, 10);
  const auto work = [&] {
    for (int round = 0; !is_ending; ++round) {
      CheckBlocks();
      CheckRegisters();
      if (round % 2 == 0) CheckLoader(arguments[0], count == 1);
      if (round % 16 == 0) CheckFork(arguments[0], count == 1);
    }
  };
  Ready();
  std::vector<std::thread> others;
  while (std::ssize(others) + 1 < count) others.emplace_back(work);
  work();
  for (std::thread& other : others) other.join();
}

// Waits in one call for a second and a half, which must neither fail nor return early.
void Blocked(char** arguments) {
  const std::string call = arguments[0];
  std::array<int, 2> ends{};
  REQUIRE(pipe(ends.data()) == 0);
  sigset_t ending;
  sigemptyset(&ending);
  sigaddset(&ending, SIGTERM);
  sigprocmask(SIG_BLOCK, &ending, nullptr);
  sigset_t unsent;
  sigemptyset(&unsent);
  sigaddset(&unsent, SIGUSR2);
  const pid_t writer = fork();
  if (writer == 0) {
    prctl(PR_SET_NAME, "writer");
    std::this_thread::sleep_for(1500ms);
    _exit(write(ends[1], "x\n", 2) == 2 ? 0 : 1);
  }
  const int poller = epoll_create1(0);
  epoll_event event{EPOLLIN, {}};
  epoll_ctl(poller, EPOLL_CTL_ADD, ends[0], &event);
  pollfd polled{ends[0], POLLIN, 0};
  const timespec nap{1, 500000000};
  std::array<char, 8> line{};
  FILE* stream = fdopen(ends[0], "r");
  Ready();
  const auto start = std::chrono::steady_clock::now();
  if (call == "epoll") REQUIRE(epoll_wait(poller, &event, 1, -1) == 1);
  if (call == "poll") REQUIRE(poll(&polled, 1, 60000) == 1);
  if (call == "fgets") REQUIRE(fgets(line.data(), line.size(), stream) != nullptr);
  if (call == "wait") REQUIRE(waitpid(writer, nullptr, 0) == writer);
  if (call == "sleep") REQUIRE(nanosleep(&nap, nullptr) == 0);
  if (call == "sigtimedwait")
    REQUIRE(sigtimedwait(&unsent, nullptr, &nap) == -1 && errno == EAGAIN);
  REQUIRE(std::chrono::steady_clock::now() - start > 500ms);
  int signal = 0;
  sigwait(&ending, &signal);
}

bool IsTraced(pid_t pid) {
  std::string status(4096, '\0');
  const int file = open(("/proc/" + std::to_string(pid) + "/status").c_str(), O_RDONLY);
  REQUIRE(read(file, status.data(), status.size()) > 0 && close(file) == 0);
  return status.find("TracerPid:\t0\n") == std::string::npos;
}

// For each byte from the pipe, sends a signal while the process is traced. Each comes later in its
// attach than the last, so that they reach every step of it on a machine of any speed.
void SignalWhileTraced(pid_t pid, int pipe) {
  constexpr auto kFirstDelay = 20us;
  auto delay = kFirstDelay;
  for (char byte = 0; read(pipe, &byte, 1) == 1; kill(pid, SIGUSR1)) {
    while (!IsTraced(pid)) std::this_thread::sleep_for(kFirstDelay);
    std::this_thread::sleep_for(delay);
    delay = IsTraced(pid) ? delay * 3 / 2 : kFirstDelay;
  }
}

// A child sends one signal at a time, which can come only during the call. Each must end that call,
// and nothing else may. Arguments: the call, and "own_stack" if the handler has one.
void Signalled(char** arguments) {
  const std::string call = arguments[0];
  static std::atomic<bool> is_caught;
  std::vector<char> handlers_stack(256 * kKiB);
  const stack_t stack{.ss_sp = handlers_stack.data(), .ss_size = handlers_stack.size()};
  REQUIRE(sigaltstack(&stack, nullptr) == 0);
  struct sigaction action {};
  action.sa_handler = [](int) { is_caught = true; };
  action.sa_flags = arguments[1] != nullptr ? SA_ONSTACK : 0;
  sigaction(SIGUSR1, &action, nullptr);
  sigset_t awaited;
  sigemptyset(&awaited);
  sigaddset(&awaited, SIGUSR1);
  sigaddset(&awaited, SIGTERM);
  sigset_t during_call;
  sigprocmask(SIG_BLOCK, &awaited, &during_call);

  std::array<int, 2> ends{};
  REQUIRE(pipe(ends.data()) == 0);
  const pid_t parent = getpid();
  if (fork() == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    SignalWhileTraced(parent, ends[0]);
    _exit(0);
  }
  const int poller = epoll_create1(0);
  epoll_event event{};
  const timespec patience{60, 0};
  for (Ready(); !is_ending;) {
    REQUIRE(write(ends[1], "x", 1) == 1);
    const int result = call == "epoll" ? epoll_pwait(poller, &event, 1, 60000, &during_call)
                                       : ppoll(nullptr, 0, &patience, &during_call);
    REQUIRE(result == -1 && errno == EINTR);
    REQUIRE(is_caught.exchange(false) || is_ending);
    REQUIRE(write(STDOUT_FILENO, "+", 1) == 1);
  }
  sigset_t now;
  sigprocmask(SIG_BLOCK, nullptr, &now);
  REQUIRE(sigismember(&now, SIGUSR1) == 1);
  _exit(0);
}

// Each call must move all its bytes, in order. Arguments: the call, and "slow" if it mostly waits.
void Transfer(char** arguments) {
  const std::string call = arguments[0];
  std::vector<uint32_t> numbers(2 * kMiB);
  std::iota(numbers.begin(), numbers.end(), 0);
  const size_t size = numbers.size() * sizeof numbers[0];
  std::array<int, 2> ends{};
  REQUIRE(socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()) == 0);
  const pid_t reader = fork();
  if (reader == 0) {
    close(ends[1]);
    std::array<uint32_t, 16384> part{};
    for (size_t next = 0; recv(ends[0], part.data(), sizeof part, MSG_WAITALL) > 0;) {
      for (const uint32_t number : part) REQUIRE(number == next++ % numbers.size());
      if (arguments[1] != nullptr) std::this_thread::sleep_for(3ms);
    }
    _exit(0);
  }
  close(ends[0]);
  char* bytes = reinterpret_cast<char*>(numbers.data());
  std::array<iovec, 3> pieces = {
      {{bytes, 7}, {bytes + 7, kMiB}, {bytes + 7 + kMiB, size - 7 - kMiB}}};
  const msghdr message{.msg_iov = pieces.data(), .msg_iovlen = pieces.size()};
  const int random = open("/dev/urandom", O_RDONLY);
  sigset_t ending;
  sigemptyset(&ending);
  sigaddset(&ending, SIGTERM);
  sigprocmask(SIG_BLOCK, &ending, nullptr);
  Ready();
  for (const timespec now{}; sigtimedwait(&ending, nullptr, &now) < 0;) {
    const ssize_t moved = call == "write"     ? write(ends[1], bytes, size)
                          : call == "writev"  ? writev(ends[1], pieces.data(), pieces.size())
                          : call == "sendmsg" ? sendmsg(ends[1], &message, 0)
                          : call == "read"    ? read(random, bytes, size)
                                              : syscall(SYS_getrandom, bytes, size, 0);
    REQUIRE(std::cmp_equal(moved, size));
  }
  close(ends[1]);
  int status = 1;
  REQUIRE(waitpid(reader, &status, 0) == reader && status == 0);
}

// An error of the loader's that is yet to be asked for, and a blocked signal that is pending.
void KeepState(char**) {
  sigset_t urgent;
  sigemptyset(&urgent);
  sigaddset(&urgent, SIGURG);
  sigprocmask(SIG_BLOCK, &urgent, nullptr);
  signal(SIGURG, [](int) { abort(); });
  sigqueue(getpid(), SIGURG, {.sival_int = 7});
  REQUIRE(dlopen("/no/such/library.so", RTLD_NOW) == nullptr);
  Pace([](int) {});
  const char* error = dlerror();
  REQUIRE(error != nullptr && strstr(error, "/no/such/library.so") != nullptr);
  siginfo_t pending{};
  const timespec now{};
  REQUIRE(sigtimedwait(&urgent, &pending, &now) == SIGURG && pending.si_int == 7);
}

void Copy(char**) {
  std::vector<char> bytes(8 * kMiB);
  Ready();
  while (!is_ending) memcpy(Use(bytes.data(), 1), &bytes[4 * kMiB], 4 * kMiB);
}

void Sandboxed(char**) {
  std::array<sock_filter, 4> program = {
      {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0), BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_memfd_create, 0, 1),
       BPF_STMT(BPF_RET, SECCOMP_RET_KILL_PROCESS), BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW)}};
  const sock_fprog filter{program.size(), program.data()};
  REQUIRE(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
          prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0);
  Pace([](int) {});
}

// What it has buffered must be written when its last thread ends.
void LeaveByMainThread(char**) {
  Pace([](int) {});
  printf("flushed");
  pthread_exit(nullptr);
}

}  // namespace

int main(int, char** argv) {
  return RunMode(argv, {{"leak", [](char**) { Pace([](int) { LeakOrder(); }); }},
                        {"idle", [](char**) { Pace([](int) {}); }},
                        {"stored_pointers", UseStoredPointers},
                        {"commit", Commit},
                        {"turn_over", TurnOver},
                        {"load_later", LoadLater},
                        {"busy", Busy},
                        {"blocked", Blocked},
                        {"signalled", Signalled},
                        {"transfer", Transfer},
                        {"keep_state", KeepState},
                        {"copy", Copy},
                        {"sandboxed", Sandboxed},
                        {"leave_by_main_thread", LeaveByMainThread}});
}
