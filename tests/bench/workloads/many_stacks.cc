// many_stacks COUNT SECONDS: allocates from that many stacks, each 30 frames deep, among 2,000
// functions. One stack in a hundred leaks, and in each of 100 rounds a tenth change their size.
#include <cstdint>
#include <random>
#include <vector>

#include "tests/programs/service.h"

namespace {

constexpr int kDepth = 25;
constexpr int kFirstFork = 8;
constexpr int kRounds = 100;

struct Walk {
  size_t size = 0;
  uint64_t digits = 0;  // at every third frame, the next one picks one of ten ways
  uint64_t way = 0;
  int depth = 0;
};

using Function = void* (*)(Walk&);
Function Next(Walk& walk);

// Templates would all have one name.
// clang-format off
#define FIVE(each, n, a, b, c, d, e) each(n##a) each(n##b) each(n##c) each(n##d) each(n##e)
#define TEN(each, n) FIVE(each, n, 0, 1, 2, 3, 4) FIVE(each, n, 5, 6, 7, 8, 9)
#define FIFTY(each, n) TEN(each, n##0) TEN(each, n##1) TEN(each, n##2) TEN(each, n##3) TEN(each, n##4)
#define MANY(each, n) FIFTY(each, n##0) FIFTY(each, n##1) FIFTY(each, n##2) FIFTY(each, n##3) FIFTY(each, n##4)
#define ALL(each) MANY(each, 0) MANY(each, 1) MANY(each, 2) MANY(each, 3) MANY(each, 4) MANY(each, 5) MANY(each, 6) MANY(each, 7)
// clang-format on
// NOLINTBEGIN(bugprone-macro-parentheses): a definition is no expression
#define DEFINE(n)                                                       \
  OWN_FRAME void* Step##n(Walk& walk) {                                 \
    return walk.depth == kDepth ? malloc(walk.size) : Next(walk)(walk); \
  }
// NOLINTEND(bugprone-macro-parentheses)
#define LIST(n) (Step##n),

ALL(DEFINE)
const std::vector<Function> kFunctions = {ALL(LIST)};

Function Next(Walk& walk) {
  if (walk.depth >= kFirstFork && (walk.depth - kFirstFork) % 3 == 0) {
    walk.way += walk.digits % 10;
    walk.digits /= 10;
  }
  ++walk.depth;
  walk.way = (walk.way + 1) * 0x9E3779B97F4A7C15 % 1000000007;
  return kFunctions[walk.way % kFunctions.size()];
}

}  // namespace

int main(int argc, char** argv) {
  REQUIRE(argc == 3);
  std::vector<void*> blocks(atoi(argv[1]));
  const auto start = std::chrono::steady_clock::now();
  std::mt19937 random(1);
  for (int round = 0; round < kRounds; ++round) {
    for (size_t stack = 0; stack < blocks.size(); ++stack) {
      const bool leaks = stack % 100 == 42;
      if (!leaks && round > 0 && random() % 10 != 0) continue;
      if (!leaks) free(blocks[stack]);
      Walk walk{leaks ? 256 : 16 + random() % 512, stack};
      blocks[stack] = Next(walk)(walk);
    }
    std::this_thread::sleep_until(
        start + std::chrono::duration<double>(atof(argv[2]) * (round + 1) / kRounds));
  }
}
