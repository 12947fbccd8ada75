// Services that fill seep's tables and its file.

#include <csignal>
#include <cstdint>
#include <utility>
#include <vector>

#include "tests/programs/service.h"

namespace {

using Clock = std::chrono::steady_clock;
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
// More than the leak reaches, even where a busy machine draws the run out.
OWN_FRAME void Spike() { free(Keep(malloc(3072 * kMiB))); }

// Takes the seconds in which it leaks 2,000 blocks, and how many stacks keep changing. With a third
// argument it also has ever-new stacks, and never ends.
void Weeks(char** arguments) {
  const std::chrono::duration<double> length(atof(arguments[0]));
  const uint32_t changing = atoi(arguments[1]);
  const bool has_new_stacks = arguments[2] != nullptr;
  DecoyTable();
  const auto start = Clock::now();
  for (uint32_t step = 0, leaked = 0; leaked < 2000 || has_new_stacks; ++step) {
    free(Descend(step % changing));
    if (has_new_stacks && step > changing && step % 4 == 0) free(Descend(step));
    if (Clock::now() - start < length * leaked / 2000) continue;
    LeakSteadily();
    if (++leaked == 500) Spike();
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
  for (void*& entry : cache) entry = CacheEntry();
  for (size_t step = 0, next = 0; step < 1000; ++step) {
    for (int i = 0; i < 80; ++i) LeakBeside();
    for (int i = 0; i < 1000; ++i)
      free(std::exchange(cache[next++ * 7919 % cache.size()], CacheEntry()));
    std::this_thread::sleep_for(4ms);
  }
}

OWN_FRAME void* Surge() { return Keep(malloc(kMiB)); }

// By then ticks are hours apart, and the heap has been higher before.
void Burst(char**) {
  free(Keep(malloc(2048 * kMiB)));
  std::this_thread::sleep_for(1500ms);
  for (int i = 0; i < 1024; ++i) {
    Surge();
    std::this_thread::sleep_for(500us);
  }
  std::this_thread::sleep_for(200ms);
  raise(SIGKILL);
}

}  // namespace

int main(int, char** argv) {
  puts("ready");
  fflush(stdout);
  return RunMode(argv, {{"weeks", Weeks},
                        {"late_leak", LateLeak},
                        {"many_blocks", ManyBlocks},
                        {"beside_a_gigabyte", BesideAGigabyte},
                        {"burst", Burst}});
}
