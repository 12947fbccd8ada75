// Blocks, waits for locks, deadlocks or touches pages, as its first argument says.
#include <poll.h>
#include <pthread.h>
#include <sys/epoll.h>
#include <sys/mman.h>

#include <array>
#include <csignal>
#include <mutex>
#include <shared_mutex>
#include <vector>

#include "interpose/platform/syscall.h"
#include "tests/programs/burn.h"
#include "tests/programs/service.h"

std::mutex ledger_mutex;
std::mutex audit_mutex;

namespace {

using namespace std::chrono_literals;

double Now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

// The frame is large, and has the return addresses of earlier calls in it.
OWN_FRAME void ReadRequest(int descriptor) {
  volatile char buffer[3000];
  char byte = 0;
  REQUIRE(read(descriptor, &byte, 1) == 1);
  buffer[0] = byte;
  REQUIRE(buffer[0] == 'x');
}

OWN_FRAME void Recurse(int depth) {
  if (depth > 0) Recurse(depth - 1);
}

OWN_FRAME void Nap() {
  const timespec time{0, 600'000'000};
  REQUIRE(nanosleep(&time, nullptr) == 0);
}

OWN_FRAME void AwaitEvents() {
  epoll_event event{};
  REQUIRE(epoll_wait(epoll_create1(0), &event, 1, 600) == 0);
}

// A signal's frame takes the slower kind of walk.
void AwaitEventsInHandler() {
  signal(SIGUSR1, [](int) { AwaitEvents(); });  // NOLINT(bugprone-signal-handler)
  raise(SIGUSR1);
}

OWN_FRAME void Compute() { Burn(0.3); }

// Prints the function's name and the seconds that it took.
template <typename Body>
std::thread Timed(const char* name, Body body) {
  return std::thread([=] {
    pthread_setname_np(pthread_self(), name);
    Recurse(100);
    const double start = Now();
    body();
    printf("%s %f\n", name, Now() - start);
  });
}

void States(char**) {
  int ends[2];
  REQUIRE(pipe(ends) == 0);
  std::thread reader = Timed("ReadRequest", [&] { ReadRequest(ends[0]); });
  for (std::thread& thread :
       std::array{Timed("Nap", Nap), Timed("AwaitEvents", AwaitEventsInHandler),
                  Timed("Compute", Compute)})
    thread.join();
  REQUIRE(write(ends[1], "x", 1) == 1);
  reader.join();
}

// It is seen under its inherited name first, and never runs again under its own.
void RenameAndBlock(char**) {
  std::thread([] {
    std::this_thread::sleep_for(30ms);
    pthread_setname_np(pthread_self(), "renamed");
    std::this_thread::sleep_for(1s);
  }).join();
}

// None of these calls is restarted after a signal.
void Restless(char**) {
  std::vector<std::thread> threads(4);
  for (std::thread& thread : threads) {
    thread = std::thread([] {
      const int events = epoll_create1(0);
      for (int round = 0; round < 150; ++round) {
        epoll_event event{};
        const timespec time{0, 300'000};
        Spin();
        Use(mmap(nullptr, 64 * kKiB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
            64 * kKiB);
        REQUIRE(poll(nullptr, 0, 1) == 0 && epoll_wait(events, &event, 1, 1) == 0 &&
                nanosleep(&time, nullptr) == 0);
        std::thread([] { usleep(100); }).join();
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
}

bool IsBlocked(int thread) {
  char text[64] = {};
  snprintf(text, sizeof text, "/proc/self/task/%d/syscall", thread);
  FILE* file = fopen(text, "r");
  int call = 0;
  const bool is_blocked = fscanf(file, "%d", &call) == 1 && call == SYS_futex;
  fclose(file);
  return is_blocked;
}

OWN_FRAME void PostEntry() { const std::lock_guard guard(ledger_mutex); }
OWN_FRAME void ReadCatalog(std::shared_mutex& catalog) { const std::shared_lock guard(catalog); }

template <typename Lock, typename Body>
void HoldAgainst(Lock& lock, Body body) {
  std::atomic<int> id{0};
  lock.lock();
  std::thread waiter([&] {
    id = static_cast<int>(syscall(SYS_gettid));
    body();
  });
  while (id == 0 || !IsBlocked(id)) std::this_thread::sleep_for(1ms);
  std::this_thread::sleep_for(20ms);
  lock.unlock();
  waiter.join();
}

void Contend(char**) {
  std::shared_mutex catalog;
  for (int round = 0; round < 10; ++round) {
    HoldAgainst(ledger_mutex, PostEntry);
    HoldAgainst(catalog, [&] { ReadCatalog(catalog); });
    PostEntry();
  }
}

OWN_FRAME void Nap(char**) {
  for (int round = 0; round < 200; ++round) std::this_thread::sleep_for(200us);
}

std::atomic<int> holders{0};

template <typename First, typename Second>
OWN_FRAME void TakeBoth(const char* name, First& first, Second& second) {
  pthread_setname_np(pthread_self(), name);
  first.lock();
  for (++holders; holders < 3;) std::this_thread::sleep_for(1ms);
  second.lock();
}

// Three threads wait in a circle. A fourth waits for them, and is no part of it.
void Deadlock(char**) {
  std::shared_mutex catalog;
  std::thread([&] { TakeBoth("poster", ledger_mutex, audit_mutex); }).detach();
  std::thread([&] { TakeBoth("auditor", audit_mutex, catalog); }).detach();
  std::thread([&] { TakeBoth("editor", catalog, ledger_mutex); }).detach();
  while (holders < 3) std::this_thread::sleep_for(1ms);
  puts("ready");
  fflush(stdout);
  PostEntry();
}

// The system call is made where no hook can see it.
OWN_FRAME void GrowArena() {
  constexpr size_t kBytes = 80 * kKiB;
  const long address = seep::Syscall(SYS_mmap, 0, kBytes, PROT_READ | PROT_WRITE,
                                     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  auto* pages = reinterpret_cast<volatile char*>(address);
  for (size_t at = 0; at < kBytes; at += 4 * kKiB) pages[at] = 1;  // line of GrowArena
}

// It faults twice as often, but keeps nothing.
OWN_FRAME void UseScratch() {
  constexpr size_t kBytes = 160 * kKiB;
  munmap(Use(mmap(nullptr, kBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
             kBytes),
         kBytes);
}

void Touch(char**) {
  for (int step = 0; step < kSteps; ++step) {
    GrowArena();
    UseScratch();
    std::this_thread::sleep_for(4ms);
  }
}

// Takes the number of idle threads, and the millions of steps that the main thread computes.
void Idle(char** arguments) {
  for (int count = atoi(arguments[0]); count > 0; --count) std::thread(pause).detach();
  for (int count = 5 * atoi(arguments[1]); count > 0; --count) Spin();
}

}  // namespace

// It does not drive the clock of its recording, since real time is the subject.
int main(int, char** arguments) {
  for (const auto& [name, run] : {std::pair<std::string_view, void (*)(char**)>("states", States),
                                  {"restless", Restless},
                                  {"contend", Contend},
                                  {"nap", Nap},
                                  {"rename_and_block", RenameAndBlock},
                                  {"deadlock", Deadlock},
                                  {"touch", Touch},
                                  {"idle", Idle}}) {
    if (name == arguments[1]) run(arguments + 2);
  }
}
