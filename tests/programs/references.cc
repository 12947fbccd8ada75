// Leaks that differ in what points to their blocks.
#include <poll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <csignal>
#include <random>
#include <vector>

#include "tests/programs/service.h"

namespace shop {
std::vector<void*> orders;
std::array<char*, 4 * kSteps> receipts;
}  // namespace shop

namespace {

// glibc's next chunk begins within a block of this size.
constexpr size_t kBytes = 20 * kKiB + 8;

// A function, even an inlined one, would be the site of them all.
#define BLOCK() (static_cast<char*>(Use(malloc(kBytes), kBytes)))

OWN_FRAME void Lose() {
  BLOCK();
  free(BLOCK());
}

OWN_FRAME void LoseWithPointerToItself() {
  char* block = BLOCK();
  memcpy(block, static_cast<void*>(&block), sizeof block);
  asm volatile("" : : : "memory");
}

OWN_FRAME char* Child() { return BLOCK(); }

OWN_FRAME void LoseParent() {
  char* child = Child();
  memcpy(BLOCK(), static_cast<void*>(&child), sizeof child);
  asm volatile("" : : : "memory");
}

OWN_FRAME void KeepInVector() { shop::orders.push_back(BLOCK()); }
OWN_FRAME void KeepByInterior(int step) { shop::receipts[step] = BLOCK() + 100; }
OWN_FRAME void KeepOnStack(void*& slot) { slot = BLOCK(); }
OWN_FRAME void KeepInMapping(void*& slot) { slot = BLOCK(); }

OWN_FRAME void KeepEveryFourth(int step) {
  char* block = BLOCK();
  if (step % 4 == 0) shop::receipts[kSteps + step] = block;
}

// An allocator's cache keeps the addresses that it gave out last. With those gone, more than one
// site is wholly lost.
OWN_FRAME void OverwriteStalePointers() {
  std::array<void*, 32> blocks{};
  for (void*& block : blocks) block = BLOCK();
  for (void* block : blocks) free(block);
}

// Ends by exit(), so that its frame is still there.
void EveryKind(char**) {
  std::array<void*, kSteps> on_stack{};
  auto* mapped = static_cast<void**>(
      mmap(nullptr, kMiB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  Serve([&](int step) {
    Lose();
    LoseWithPointerToItself();
    LoseParent();
    KeepInVector();
    KeepByInterior(step);
    KeepEveryFourth(step);
    KeepOnStack(on_stack[step]);
    KeepInMapping(mapped[step]);
  });
  OverwriteStalePointers();
  std::exit(0);
}

OWN_FRAME void LoseLarge() { Use(malloc(192 * kMiB), 1); }

// Every fifth or sixth block spans a multiple of 1 GiB.
void Large(char**) {
  for (int count = 0; count < 50; ++count) LoseLarge();
  std::exit(0);
}

// Its pointers never rest: each step moves all of them to another block.
void Service(char**) {
  static std::atomic<bool> is_ending;
  static auto* queue = new std::vector<void*>;
  signal(SIGUSR2, [](int) { is_ending = true; });
  prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
  Use(malloc(64 * kMiB), 64 * kMiB);
  const auto step = [] {
    Lose();
    KeepOnStack(queue->emplace_back());
    std::vector<void*> moved(*queue);
    std::ranges::fill(*queue, nullptr);
    queue->swap(moved);
  };
  for (int count = 0; count < 300; ++count, Pause(kStepLength)) step();
  puts("ready");
  fflush(stdout);
  for (; !is_ending; PauseInRealTime(kStepLength)) step();
}

// Fills so many MiB with blocks of some size. If they are dense, every word points into the heap,
// which is the scan's worst case. A third argument adds a thread, so that the scan cannot count on
// stillness.
template <bool kIsDense>
void Fill(char** arguments) {
  const size_t words = strtoul(arguments[1], nullptr, 10) / sizeof(void*);
  std::vector<void**> blocks(strtoul(arguments[0], nullptr, 10) * kMiB / sizeof(void*) / words);
  for (void**& block : blocks) block = new void*[words];
  std::minstd_rand random;
  for (void** block : blocks) {
    for (size_t word = 0; word < words; ++word)
      block[word] = kIsDense ? static_cast<void*>(blocks[random() % blocks.size()])
                             : reinterpret_cast<void*>(random());
  }
  if (arguments[2] != nullptr) std::thread(pause).detach();
  for (int count = 0; count < 100; ++count) Lose();
  std::exit(0);
}

}  // namespace

int main(int, char** argv) {
  return RunMode(argv, {{"every_kind", EveryKind},
                        {"large", Large},
                        {"service", Service},
                        {"plain", Fill<false>},
                        {"dense", Fill<true>}});
}
