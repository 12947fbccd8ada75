// Loads for the hooks on mappings and for the ledger.
#include <sys/mman.h>

#include <algorithm>
#include <ctime>
#include <vector>

#include "interpose/platform/syscall.h"
#include "tests/programs/service.h"

namespace {

void* Map(size_t bytes, int flags = 0) {
  void* pages =
      mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0);
  REQUIRE(pages != MAP_FAILED);
  return pages;
}

// The holes keep them apart.
void MapMany(long count, size_t bytes) {
  for (long i = 0; i < count; ++i) {
    munmap(static_cast<char*>(Use(Map(bytes + 4 * kKiB), bytes)) + bytes, 4 * kKiB);
  }
}

double Seconds(clockid_t clock) {
  timespec now{};
  clock_gettime(clock, &now);
  return static_cast<double>(now.tv_sec) + static_cast<double>(now.tv_nsec) / 1e9;
}

OWN_FRAME double TimePairs(int depth, bool is_hooked) {
  if (depth > 0) return TimePairs(depth - 1, is_hooked);
  constexpr int kPairs = 2000;
  constexpr size_t kBytes = 64 * kKiB;
  const double before = Seconds(CLOCK_PROCESS_CPUTIME_ID);
  for (int i = 0; i < kPairs; ++i) {
    if (is_hooked) {
      munmap(Map(kBytes), kBytes);
    } else {
      seep::Syscall(SYS_munmap,
                    seep::Syscall(SYS_mmap, 0, kBytes, PROT_READ | PROT_WRITE,
                                  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
                    kBytes);
    }
  }
  return (Seconds(CLOCK_PROCESS_CPUTIME_ID) - before) / kPairs;
}

// The kernel's share depends on where a mapping lands, by more than the hooks cost. So both kinds
// of call take turns in one process.
void Pairs(char** arguments) {
  MapMany(strtol(arguments[0], nullptr, 10), 4 * kKiB);
  constexpr int kTurns = 200;
  double plain = 0;
  double hooked = 0;
  for (int turn = 0; turn < kTurns; ++turn) {
    plain += TimePairs(20, false) / kTurns;
    hooked += TimePairs(20, true) / kTurns;
  }
  printf("%.2f us plain, %.2f us hooked: %.2f times\n", 1e6 * plain, 1e6 * hooked, hooked / plain);
}

double OtherThreadsCpu() {
  return Seconds(CLOCK_PROCESS_CPUTIME_ID) - Seconds(CLOCK_THREAD_CPUTIME_ID);
}

// One mapping of 5 GB, 50,000 of 100 KB, and a million free chunks. It then goes on growing, so
// that censuses come as often as they may, and times calls that need the locks.
void Large(char** arguments) {
  Map(5120 * kMiB, MAP_POPULATE);
  MapMany(50000, 100 * kKiB);
  std::vector<void*> blocks(2 * kMiB);
  for (void*& block : blocks) block = Use(malloc(200), 200);
  for (size_t i = 0; i < blocks.size(); i += 2) free(blocks[i]);

  // glibc sorts what was freed during the next calls, which is slow by itself.
  for (int i = 0; i < 200; ++i) Use(malloc(kKiB), 1);

  const double seconds = strtod(arguments[0], nullptr);
  const double cpu_while_filling = OtherThreadsCpu();
  std::vector<double> times;
  times.reserve(static_cast<size_t>(seconds * 1000));
  for (const double end = Seconds(CLOCK_MONOTONIC) + seconds; Seconds(CLOCK_MONOTONIC) < end;) {
    const double before = Seconds(CLOCK_MONOTONIC);
    munmap(Map(64 * kKiB), 64 * kKiB);
    Use(malloc(200), 200);
    times.push_back(Seconds(CLOCK_MONOTONIC) - before);
    Use(Map(4 * kKiB), 1);
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  const double share = (OtherThreadsCpu() - cpu_while_filling) / seconds;
  std::ranges::sort(times, std::greater{});
  printf(
      "other threads took %.0f ms while it filled, then %.2f%% of a CPU; the longest calls took "
      "%.2f, %.2f and %.2f ms\n",
      1e3 * cpu_while_filling, 100 * share, 1e3 * times[0], 1e3 * times[1], 1e3 * times[2]);
}

}  // namespace

int main(int, char** argv) { return RunMode(argv, {{"pairs", Pairs}, {"large", Large}}); }
