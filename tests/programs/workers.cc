// A server with a tree of processes, which share memory and go by titles.
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <string>

#include "tests/programs/service.h"

namespace {

using namespace std::chrono_literals;

constexpr size_t kSharedBytes = 32 * kMiB;

char** words = nullptr;
volatile char* shared = nullptr;
void* volatile catalog = nullptr;

// The arguments lie in one piece, and the title takes the place of all.
void SetTitle(const std::string& title) {
  static const size_t room = [] {
    size_t all = 0;
    for (char** word = words; *word != nullptr; ++word) all += strlen(*word) + 1;
    return all;
  }();
  REQUIRE(title.size() < room);
  memset(words[0], 0, room);
  title.copy(words[0], title.size());
}

OWN_FRAME void LeakInWorker() { Use(malloc(20 * kKiB), 20 * kKiB); }

OWN_FRAME void KeepInWorker() {
  static void* last = nullptr;
  auto** block = static_cast<void**>(Use(malloc(80 * kKiB), 80 * kKiB));
  *block = last;
  last = static_cast<void*>(block);
}

OWN_FRAME void OpenConnection() { Use(malloc(300 * kKiB), 300 * kKiB); }

OWN_FRAME void LoadCatalog() {
  catalog = Use(malloc(48 * kMiB), 48 * kMiB);
  REQUIRE(catalog != nullptr);
  shared = static_cast<char*>(
      mmap(nullptr, kSharedBytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
}

// Each worker uses another half of the shared memory, and the server itself none.
void TouchShared(int worker) {
  for (size_t at = 0; at < kSharedBytes / 2; at += kKiB)
    shared[(at + worker * kSharedBytes / 4) % kSharedBytes] = 1;
}

template <typename Body>
void StartWorker(int number, Body body) {
  if (fork() != 0) return;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  SetTitle("shop: worker " + std::to_string(number) + " --token hunter2");
  AdvanceClock(0);
  body();
  _exit(0);
}

void AwaitWorkers() {
  for (int status = 0; wait(&status) > 0;) REQUIRE(status == 0 || status == SIGTERM);
}

// Takes how many of the four workers leak.
void Pool(char** arguments) {
  const int leaking = atoi(arguments[0]);
  LoadCatalog();
  for (int number = 0; number < 4; ++number) {
    StartWorker(number, [&] {
      TouchShared(number);
      for (int step = 0; step < kSteps; ++step) {
        DecoyChurn();
        if (number < leaking) LeakInWorker();
        Pause(kStepLength);
      }
      // One that exits would count as short-lived if the server outlasted it by much.
      if (number >= leaking) raise(SIGTERM);
    });
  }
  AwaitWorkers();
  Pause(kSteps * kStepLength);
}

// Takes the server's age in seconds at which 20 connections come at once.
void Connections(char** arguments) {
  LoadCatalog();
  Pause(std::chrono::seconds(atoi(arguments[0])));
  for (int number = 0; number < 20; ++number) {
    StartWorker(number, [] {
      OpenConnection();
      for (int step = 0; step < 30; ++step) Pause(50ms);
    });
    AwaitWorkers();
  }
  Pause(1500ms);
}

// The server only waits, and is killed together with its leaking worker.
void IdleServer(char**) {
  StartWorker(0, [] {
    for (int step = 0; step < kSteps; ++step, Pause(kStepLength)) LeakInWorker();
    kill(getppid(), SIGKILL);
    raise(SIGKILL);
  });
  AwaitWorkers();
}

OWN_FRAME void ServeRequest() { Use(malloc(256 * kKiB), 256 * kKiB); }

// It forks just after a burst of allocations, which has made the interval as coarse as it gets.
void Preloaded(char**) {
  for (int block = 0; block < 20000; ++block) free(Use(malloc(16 * kMiB), 1));
  StartWorker(0, [] {
    for (int request = 0; request < 16; ++request, PauseInRealTime(70ms)) ServeRequest();
  });
  AwaitWorkers();
}

// Each of two generations has three workers, with the same pages. The first writes to the catalog
// as it ends.
void Reload(char**) {
  LoadCatalog();
  for (const bool is_first : {true, false}) {
    for (int number = 0; number < 3; ++number) {
      StartWorker(number, [=] {
        TouchShared(0);
        OpenConnection();
        for (int step = 0; step < 150; ++step) Pause(100ms);
        if (is_first) memset(catalog, 2, 48 * kMiB);
      });
    }
    AwaitWorkers();
    Pause(15s);
  }
}

// Once the test says so, its 16 workers gain half a mebibyte each.
void Creep(char**) {
  std::array<int, 2> orders{};
  std::array<int, 2> answers{};
  REQUIRE(pipe(orders.data()) == 0 && pipe(answers.data()) == 0);
  std::array<char, 16> bytes{};
  for (size_t number = 0; number < bytes.size(); ++number) {
    StartWorker(0, [&] {
      REQUIRE(read(orders[0], bytes.data(), 1) == 1);
      ServeRequest();
      ServeRequest();
      REQUIRE(write(answers[1], bytes.data(), 1) == 1);
      pause();
    });
  }
  puts("ready");
  while (AwaitTest()) {
    REQUIRE(write(orders[1], bytes.data(), bytes.size()) == std::ssize(bytes));
    for (char& byte : bytes) REQUIRE(read(answers[0], &byte, 1) == 1);
  }
}

// Takes a secret, and puts it into its title and its name in the kernel.
void Titled(char** arguments) {
  const std::string title = std::string("api ") + arguments[0];
  const bool stays = arguments[1] != nullptr;
  SetTitle(title);
  prctl(PR_SET_NAME, title.c_str());
  puts("ready");
  fflush(stdout);
  for (int step = 0; step < kSteps; ++step, Pause(kStepLength)) LeakInWorker();
  if (stays) pause();
}

void Retitled(char**) {
  for (const auto& [title, steps] :
       {std::pair("shop: starting", 10), {"shop: serving", 200}, {"shop: shutting down", 40}}) {
    SetTitle(title);
    for (int step = 0; step < steps; ++step, Pause(100ms)) LeakInWorker();
  }
}

// A run of this many seconds that stays level, and is killed if there is a second argument.
void Level(char** arguments) {
  OpenConnection();
  Pause(std::chrono::seconds(atoi(arguments[0])));
  if (arguments[1] != nullptr) raise(SIGKILL);
}

// Has an idle worker. Each time that the test says so, it starts one that grows for ever.
void Server(char**) {
  LoadCatalog();
  // It is forked in a signal handler, as PostgreSQL does it, and never returns from that.
  signal(SIGUSR1, [](int) {
    StartWorker(0, [] {
      TouchShared(0);
      for (;;) PauseInRealTime(20ms);
    });
  });
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGUSR1);
  sigprocmask(SIG_BLOCK, &signals, nullptr);
  raise(SIGUSR1);
  sigprocmask(SIG_UNBLOCK, &signals, nullptr);
  puts("ready");
  for (int number = 1; AwaitTest(); ++number) {
    StartWorker(number, [number] {
      TouchShared(number);
      // It makes up for lost time, so that its rate is the same on a busy machine.
      const auto start = std::chrono::steady_clock::now();
      for (int step = 0;; PauseInRealTime(10ms)) {
        for (; step < 5000 && start + step * 10ms < std::chrono::steady_clock::now(); ++step)
          KeepInWorker();
      }
    });
  }
}

}  // namespace

int main(int, char** argv) {
  words = argv;
  return RunMode(argv, {{"pool", Pool},
                        {"connections", Connections},
                        {"idle_server", IdleServer},
                        {"preloaded", Preloaded},
                        {"reload", Reload},
                        {"creep", Creep},
                        {"titled", Titled},
                        {"retitled", Retitled},
                        {"level", Level},
                        {"server", Server}});
}
