// A program written against gperftools, which is linked with that or with seep.
#include <link.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <string>

#include "tests/programs/burn.h"
#include "tests/programs/service.h"

// The portable build has no gperftools headers.
extern "C" {
struct ProfilerOptions {
  int (*filter)(void*);
  void* argument;
};
struct ProfilerState {
  int enabled;
  time_t start_time;
  std::array<char, 1024> profile_name;
  int samples_gathered;
};
int ProfilerStart(const char*);
int ProfilerStartWithOptions(const char*, const ProfilerOptions*);
void ProfilerStop();
void ProfilerFlush();
void ProfilerRegisterThread();
void ProfilerGetCurrentState(ProfilerState*);
int ProfilingIsEnabledForAllThreads();
void HeapProfilerStart(const char*);
void HeapProfilerDump(const char*);
void HeapProfilerStop();
int IsHeapProfilerRunning();
char* GetHeapProfile();
}

namespace {

thread_local bool is_wanted = false;

OWN_FRAME void BurnOutside(double seconds) { Burn(seconds); }
OWN_FRAME void BurnLong(double seconds) { Burn(seconds); }
OWN_FRAME void BurnShort(double seconds) {
  ProfilerRegisterThread();
  Burn(seconds);
}

OWN_FRAME void* Keep(size_t bytes) { return Use(malloc(bytes), bytes); }
OWN_FRAME void Discard(size_t bytes) { free(Use(malloc(bytes), bytes)); }

ptrdiff_t Threads() {
  return std::distance(std::filesystem::directory_iterator("/proc/self/task"), {});
}

void Cpu(char**) {
  BurnOutside(0.1);
  REQUIRE(ProfilerStart("no/such/folder") == 0 && ProfilingIsEnabledForAllThreads() == 0);
  REQUIRE(ProfilerStart("first.prof") != 0 && ProfilerStart("other.prof") == 0);
  std::thread thread(BurnShort, 0.3);
  BurnLong(0.6);
  thread.join();
  ProfilerFlush();
  std::filesystem::copy_file("first.prof", "flushed.prof",
                             std::filesystem::copy_options::overwrite_existing);
  ProfilerState state{};
  ProfilerGetCurrentState(&state);
  REQUIRE(state.enabled == 1 && state.samples_gathered > 0 &&
          state.start_time <= time(nullptr) + 1);
  REQUIRE(std::string(state.profile_name.data()) == "first.prof");
  ProfilerStop();
  ProfilerStop();
  BurnOutside(0.1);
  printf("%td\n", Threads());

  const ProfilerOptions options{[](void*) { return is_wanted ? 1 : 0; }, nullptr};
  REQUIRE(ProfilerStartWithOptions("filtered.prof", &options) != 0);
  REQUIRE(chdir("/") == 0);
  BurnOutside(0.1);
  is_wanted = true;
  atexit([] { BurnShort(0.2); });
}

// What is older than the profile comes from the same line as what is in it.
void Heap(char**) {
  std::array<void*, 3000> blocks{};
  for (size_t at = 0; at < blocks.size(); ++at) {
    if (at == 2000) HeapProfilerStart("my heap");
    REQUIRE(IsHeapProfilerRunning() == (at >= 2000 ? 1 : 0));
    blocks[at] = Keep(100);
    Discard(24);
    if (at >= 2000) free(blocks[at - 2000]);
  }
  HeapProfilerDump("first");
  char* text = GetHeapProfile();
  REQUIRE(std::string_view(text).starts_with("heap profile:"));
  free(text);
  for (size_t at = 2000; at < 2500; ++at) free(blocks[at]);
  HeapProfilerDump("second");
  HeapProfilerStop();
  HeapProfilerDump("too late");
}

// Leaves all to the environment. The child is forked, and the grandchild executed.
void Family(char** arguments) {
  BurnLong(0.2);
  for (int step = 0; step < 35; ++step) Keep(kMiB);
  if (arguments[0] == nullptr) return;
  if (fork() == 0) {
    BurnShort(0.2);
    if (fork() == 0) execl("/proc/self/exe", "grandchild", "family", nullptr);
  }
  wait(nullptr);
}

// Forks and signals arrive while profiles begin and end.
void Restless(char**) {
  std::atomic<bool> is_done = false;
  std::thread other([&] {
    for (; !is_done; ProfilerStop()) ProfilerStart("parent.prof");
  });
  for (int round = 0; round < 40; ++round) {
    if (fork() == 0) {
      ProfilerStop();
      _exit(ProfilerStart("child.prof") != 0 ? 0 : 1);
    }
    int status = -1;
    REQUIRE(wait(&status) > 0 && status == 0);
  }
  is_done = true;
  other.join();

  static volatile sig_atomic_t has_dumped;
  signal(SIGALRM, [](int) {
    HeapProfilerDump("alarm");
    has_dumped = 1;
  });
  for (int round = 0; round < 8; ++round) {
    HeapProfilerStart("alarm");
    has_dumped = 0;
    for (ualarm(2000, 0); has_dumped == 0;) Discard(64);
    HeapProfilerStop();
  }
  REQUIRE(ProfilerStart("daemon.prof") != 0);
  BurnLong(0.3);
  if (fork() == 0) _exit(0);
  _exit(0);
}

// The child inherits the loader's lock from a thread that it does not have.
void ForkAmidLoader(char**) {
  static std::atomic<bool> is_inside;
  ProfilerFlush();
  std::thread([] {
    dl_iterate_phdr(
        [](dl_phdr_info*, size_t, void*) {
          for (is_inside = true;;) pause();
          return 0;
        },
        nullptr);
  }).detach();
  while (!is_inside) usleep(1000);
  if (fork() == 0) {
    alarm(20);
    ProfilerStop();
    _exit(IsHeapProfilerRunning());
  }
  int status = -1;
  REQUIRE(wait(&status) > 0 && status == 0);
  _exit(0);
}

void AwaitAsleep(const std::atomic<long>& thread) {
  for (std::string state; state != "S";) {
    std::ifstream("/proc/self/task/" + std::to_string(thread) + "/stat") >> state >> state >> state;
  }
}

// The fork has to wait until the first call into the profiler is done with the loader's lock. That
// call waits for a third thread, which lets go when the forking thread falls asleep.
void ForkAmidFirstCall(char**) {
  static std::atomic<long> caller;
  static std::atomic<long> forker;
  static std::atomic<bool> is_inside;
  std::thread([] {
    dl_iterate_phdr(
        [](dl_phdr_info*, size_t, void*) {
          is_inside = true;
          AwaitAsleep(forker);
          return 1;
        },
        nullptr);
  }).detach();
  while (!is_inside) usleep(1000);
  std::thread([] {
    caller = syscall(SYS_gettid);
    ProfilerFlush();
  }).detach();
  AwaitAsleep(caller);
  forker = getpid();
  if (fork() == 0) {
    alarm(5);
    _exit(dl_iterate_phdr([](dl_phdr_info*, size_t, void*) { return 0; }, nullptr));
  }
  int status = -1;
  REQUIRE(wait(&status) > 0 && status == 0);
  _exit(0);
}

void Signalled(char**) {
  const auto signal_for = [](int number, const char* file, uintmax_t least_bytes) {
    raise(number);
    for (std::error_code absent; std::filesystem::file_size(file, absent) < least_bytes || absent;)
      usleep(1000);
  };
  Keep(kMiB);
  signal_for(SIGUSR1, "heap.0001.heap", 1);
  BurnOutside(0.1);
  signal_for(SIGUSR2, "cpu.0", 1);
  BurnLong(0.2);
  signal_for(SIGUSR2, "cpu.0", std::filesystem::file_size("cpu.0") + 1);
  BurnOutside(0.1);
}

}  // namespace

int main(int, char** argv) {
  return RunMode(argv, {{"cpu", Cpu},
                        {"heap", Heap},
                        {"family", Family},
                        {"restless", Restless},
                        {"fork_amid_loader", ForkAmidLoader},
                        {"fork_amid_first_call", ForkAmidFirstCall},
                        {"signalled", Signalled}});
}
