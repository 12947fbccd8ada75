// Programs whose CPU time is sampled.
#include <dlfcn.h>
#include <poll.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <cstdint>
#include <map>
#include <stdexcept>
#include <string>
#include <vector>

#include "tests/programs/burn.h"
#include "tests/programs/service.h"

namespace {

std::atomic<bool> is_ending;

OWN_FRAME void BurnFirst(double seconds) { Burn(seconds); }
OWN_FRAME void BurnSecond(double seconds) { Burn(seconds); }
OWN_FRAME void BurnThird(double seconds) { Burn(seconds); }

// The last one starts late, and blocks every signal as a server's workers do.
void Thirds(char** arguments) {
  const double seconds = atof(arguments[0]);
  std::thread second(BurnSecond, seconds);
  BurnFirst(seconds);
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, nullptr);
  std::thread(BurnThird, seconds).join();
  second.join();
}

// No sample can reach the thread that uses three quarters of the time.
void OutOfReach(char**) {
  BurnFirst(0.15);
  std::thread([] {
    const uint64_t all = UINT64_MAX;
    REQUIRE(syscall(SYS_rt_sigprocmask, SIG_BLOCK, &all, nullptr, sizeof all) == 0);
    BurnSecond(0.45);
  }).join();
}

// One thread is older than any attach, and the other is started by SIGUSR1.
void Attachable(char**) {
  static std::atomic<bool> wants_thread;
  signal(SIGTERM, [](int) { is_ending = true; });
  signal(SIGUSR1, [](int) { wants_thread = true; });
  prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
  std::thread older([] {
    while (!is_ending) BurnFirst(0.01);
  });
  puts("ready");
  fflush(stdout);
  for (; !is_ending; poll(nullptr, 0, 5)) {
    if (!wants_thread.exchange(false)) continue;
    std::thread(BurnSecond, 0.5).join();
    puts("burnt");
    fflush(stdout);
  }
  older.join();
}

OWN_FRAME void ThrowFromDepth(int depth) {
  const std::string name(40, 'x');
  if (depth == 0) throw std::runtime_error(name);
  ThrowFromDepth(depth - 1);
}

// Spends its time where a signal handler must not take a lock: in malloc, the loader, the unwinder
// of exceptions and fork.
void InLibraries(char** arguments) {
  const auto repeat = [](auto step) {
    return std::thread([step] {
      for (int round = 0; ThreadSeconds() < 0.4; ++round) step(round);
    });
  };
  std::vector<std::thread> threads;
  threads.push_back(repeat([](int round) {
    std::map<std::string, int> words;
    for (int word = 0; word < 100; ++word)
      words[std::to_string(word * 1.5 + round) + " and a long tail"] = word;
  }));
  threads.push_back(
      repeat([plugin = arguments[0]](int) { REQUIRE(dlclose(dlopen(plugin, RTLD_NOW)) == 0); }));
  threads.push_back(repeat([](int round) {
    try {
      ThrowFromDepth(round % 8);
    } catch (const std::runtime_error&) {
      return;
    }
    abort();
  }));
  for (int round = 0; round < 20; ++round) {
    const pid_t child = fork();
    if (child == 0) {
      BurnThird(0.005);
      if (round % 2 == 0) _exit(0);
      execl("/bin/true", "true", nullptr);
    }
    int status = -1;
    REQUIRE(waitpid(child, &status, 0) == child && status == 0);
  }
  for (std::thread& thread : threads) thread.join();
}

// Has a profiler of its own, sleeps between bursts of work, and cancels a thread.
void WithOwnSignals(char**) {
  static std::atomic<int> ticks;
  struct sigaction action {};
  action.sa_handler = [](int) { ++ticks; };
  sigaction(SIGPROF, &action, nullptr);
  const itimerval every{{0, 10000}, {0, 10000}};
  setitimer(ITIMER_PROF, &every, nullptr);
  BurnFirst(0.3);
  const itimerval never{};
  setitimer(ITIMER_PROF, &never, nullptr);
  REQUIRE(ticks > 5 && ticks < 60);

  for (int round = 0; round < 200; ++round) {
    BurnSecond(0.001);
    REQUIRE(poll(nullptr, 0, 1) == 0);
  }
  pthread_t sleeper{};
  pthread_create(
      &sleeper, nullptr,
      [](void*) -> void* {
        for (;;) pause();
      },
      nullptr);
  REQUIRE(setuid(getuid()) == 0);
  REQUIRE(pthread_cancel(sleeper) == 0 && pthread_join(sleeper, nullptr) == 0);
  BurnThird(0.1);
}

// Prints where its calls to malloc go.
void NameAllocator(char**) {
  void* (*volatile bound)(size_t) = malloc;
  for (void* function : {reinterpret_cast<void*>(bound), dlsym(RTLD_DEFAULT, "malloc")}) {
    Dl_info module{};
    REQUIRE(dladdr(function, &module) != 0);
    puts(basename(module.dli_fname));
  }
}

// As a spawner does before exec.
void ResetSignals(char**) {
  BurnFirst(0.05);
  const std::array<uint64_t, 4> default_action{};
  for (int number = 1; number < NSIG; ++number)
    syscall(SYS_rt_sigaction, number, &default_action, nullptr, 8);
  BurnSecond(0.05);
}

void ReadClock(char**) {
  for (timespec now{}; ThreadSeconds() < 0.3;) {
    for (int round = 0; round < 1000; ++round) clock_gettime(CLOCK_MONOTONIC, &now);
  }
}

OWN_FRAME void LeakWhileBusy() {
  Use(malloc(80 * kKiB), 80 * kKiB);
  BurnFirst(0.001);
}

}  // namespace

int main(int, char** argv) {
  return RunMode(argv, {{"thirds", Thirds},
                        {"out_of_reach", OutOfReach},
                        {"attachable", Attachable},
                        {"in_libraries", InLibraries},
                        {"own_signals", WithOwnSignals},
                        {"reset_signals", ResetSignals},
                        {"name_allocator", NameAllocator},
                        {"read_clock", ReadClock},
                        {"leak", [](char**) { Serve([](int) { LeakWhileBusy(); }); }}});
}
