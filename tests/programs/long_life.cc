// Services that fill seep's tables and its file.

#include <csignal>
#include <cstdint>
#include <utility>
#include <vector>

#include "tests/programs/service.h"

namespace {

using namespace std::chrono_literals;

// Always sampled at the finest interval, and cheap while it is not touched.
constexpr size_t kLarge = 100 * kKiB;

void* Keep(void* block) { return Use(block, 1); }

// Each number has a stack of its own.
void* Left(uint32_t way, int depth);
void* Right(uint32_t way, int depth);
[[gnu::always_inline]] inline void* Descend(uint32_t way, int depth = 22) {
  return depth == 0 ? Keep(malloc(kLarge))
                    : ((way >> (depth - 1) & 1) != 0 ? Left : Right)(way, depth - 1);
}
OWN_FRAME void* Left(uint32_t way, int depth) { return Descend(way, depth); }
OWN_FRAME void* Right(uint32_t way, int depth) { return Descend(way, depth); }

OWN_FRAME void LeakSteadily() { Keep(malloc(kLarge)); }
OWN_FRAME void Spike() { free(Keep(malloc(3072 * kMiB))); }

// Leaks 2,000 blocks, evenly. The arguments are the seconds that this takes, how many stacks keep
// changing, and how many allocations are made on them between two leaks. A fourth adds ever-new
// stacks.
void Weeks(char** arguments) {
  const auto step_length = std::chrono::nanoseconds(1s) * atol(arguments[0]) / 2000;
  const uint32_t changing = atoi(arguments[1]);
  const int per_step = atoi(arguments[2]);
  const bool has_new_stacks = arguments[3] != nullptr;
  DecoyTable();
  for (uint32_t call = 0, leaked = 0; leaked < 2000; Pause(step_length)) {
    for (int left = per_step; left > 0; --left, ++call) {
      free(Descend(call % changing));
      if (has_new_stacks && call > changing && call % 4 == 0) free(Descend(call));
    }
    LeakSteadily();
    if (++leaked == 500) Spike();
  }
}

void ChangeStacksForEver(char**) {
  for (;; Pause(40ms)) {
    for (uint32_t way = 0; way < 1000; ++way) free(Descend(way));
  }
}

// Each time that the test says so, it changes 60,000 stacks in a second.
void ChangeStacksOnRequest(char**) {
  while (AwaitTest()) {
    for (uint32_t way = 0; way < 60000; ++way) free(Descend(way));
    LeakSteadily();
    Pause(1s);
  }
}

// The table fills before the leak begins.
void LateLeak(char**) {
  for (uint32_t way = 0; way < 100000; ++way) free(Descend(way));
  Serve([](int) { LeakSteadily(); });
}

OWN_FRAME void* HoldSmall() { return Keep(malloc(16)); }
OWN_FRAME void* HoldForAWhile() { return Keep(malloc(100)); }
OWN_FRAME void* HoldHuge() { return Keep(malloc(16 * kMiB)); }

void ManyBlocks(char**) {
  static void* passing[500000];
  for (void*& block : passing) {
    HoldSmall();
    block = HoldForAWhile();
  }
  for (int i = 0; i < 4; ++i) HoldHuge();
  for (void* block : passing) free(block);
}

OWN_FRAME void* CacheEntry() { return Keep(malloc(200)); }
OWN_FRAME void LeakBeside() { Keep(malloc(200)); }

// 16 MB beside 1 GB, in which entries keep being replaced.
void BesideAGigabyte(char**) {
  std::vector<void*> cache(5000000);
  for (size_t index = 0; index < cache.size(); ++index) {
    cache[index] = CacheEntry();
    if (index % 20000 == 0) Pause(kStepLength);
  }
  for (size_t step = 0, next = 0; step < 1000; ++step) {
    for (int i = 0; i < 80; ++i) LeakBeside();
    for (int i = 0; i < 1000; ++i)
      free(std::exchange(cache[next++ * 7919 % cache.size()], CacheEntry()));
    Pause(kStepLength);
  }
}

OWN_FRAME void* Surge() { return Keep(malloc(kMiB)); }

// By then ticks are hours apart, and the heap has been higher before.
void Burst(char**) {
  free(Keep(malloc(2048 * kMiB)));
  Pause(28 * 24h);
  for (int i = 0; i < 1024; ++i) {
    Surge();
    Pause(500us);
  }
  Pause(200ms);
  raise(SIGKILL);
}

}  // namespace

int main(int, char** argv) {
  puts("ready");
  fflush(stdout);
  return RunMode(argv, {{"weeks", Weeks},
                        {"for_ever", ChangeStacksForEver},
                        {"on_request", ChangeStacksOnRequest},
                        {"late_leak", LateLeak},
                        {"many_blocks", ManyBlocks},
                        {"beside_a_gigabyte", BesideAGigabyte},
                        {"burst", Burst}});
}
