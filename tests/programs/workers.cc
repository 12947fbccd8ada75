// A server with a tree of processes, which share memory and go by titles.
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <csignal>
#include <string>

#include "tests/programs/service.h"

namespace {

using namespace std::chrono_literals;

constexpr size_t kSharedBytes = 32 * kMiB;

char** words = nullptr;
volatile char* shared = nullptr;

// The arguments lie in one piece, and the title takes the place of all.
void SetTitle(const std::string& title) {
  size_t room = 0;
  for (char** word = words; *word != nullptr; ++word) room += strlen(*word) + 1;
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
  static void* volatile catalog = nullptr;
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
      for (int step = 0;; ++step) {
        if (step < 5000) KeepInWorker();
        PauseInRealTime(10ms);
      }
    });
  }
}

}  // namespace

int main(int, char** argv) {
  words = argv;
  return RunMode(
      argv, {{"pool", Pool}, {"connections", Connections}, {"level", Level}, {"server", Server}});
}
