// The cached rules give the stacks that libunwind gives.
#define UNW_LOCAL_ONLY
#include <gtest/gtest.h>
#include <libunwind.h>

#include <cstdlib>
#include <functional>
#include <memory>
#include <random>
#include <thread>

#include "unwinder/capture/complete_unwinder.h"
#include "unwinder/capture/native_walk.h"

namespace seep {
namespace {

using format::Frame;

// Without their first frame, which differs in its address.
std::vector<uint64_t> Words(const FrameBuffer& stack) {
  std::vector<uint64_t> words;
  for (const Frame frame : stack.frames().subspan(1)) words.push_back(frame.word());
  return words;
}

[[gnu::noinline]] void Compare() {
  const auto oracle = std::make_unique<FrameBuffer>();
  unw_context_t context;
  unw_cursor_t cursor;
  unw_getcontext(&context);
  unw_init_local(&cursor, &context);
  do {
    unw_word_t pc = 0;
    PlacedModule module;
    unw_get_reg(&cursor, UNW_REG_IP, &pc);
    ASSERT_TRUE(modules::Find(pc - 1, module) && PushNativeFrame(module, pc - 1, *oracle));
  } while (unw_step(&cursor) > 0);

  const auto stack = std::make_unique<FrameBuffer>();
  Registers registers;
  CaptureRegisters(registers);
  StackMemory memory(registers.sp);
  EXPECT_EQ(WalkNative(registers, memory, *stack), WalkEnd::kOutermost);
  EXPECT_EQ(Words(*stack), Words(*oracle));
  EXPECT_EQ(complete_unwinder::Rewalk(registers, memory, *stack, 0), WalkEnd::kOutermost);
  EXPECT_EQ(Words(*stack), Words(*oracle));
}

void Descend(std::mt19937& random, int depth);

void Escape(void* memory) { asm volatile("" : : "r"(memory) : "memory"); }

[[gnu::noinline]] void WithLargeFrame(std::mt19937& random, int depth) {
  std::array<char, 70000> large;
  Escape(large.data());
  Descend(random, depth);
  Escape(large.data());
}

[[gnu::noinline]] void WithRealignedFrame(std::mt19937& random, int depth) {
  alignas(256) std::array<char, 8> aligned;
  Escape(aligned.data());
  Escape(__builtin_alloca(1 + random() % 1000));
  Descend(random, depth);
}

[[gnu::noinline]] void ThroughLibc(std::mt19937& random, int depth) {
  std::function<void()> next = [&] { Descend(random, depth); };
  std::array<int, 2> pair{};
  qsort_r(
      pair.data(), pair.size(), sizeof(int),
      [](const void*, const void*, void* function) {
        (*static_cast<std::function<void()>*>(function))();
        return 0;
      },
      &next);
}

[[gnu::noinline]] void InAHandler(std::mt19937& random, int depth) {
  try {
    throw depth;
  } catch (int) {
    Descend(random, depth);
  }
}

[[gnu::noinline]] void OnAThread(std::mt19937& random, int depth) {
  std::thread(Descend, std::ref(random), depth).join();
}

void Descend(std::mt19937& random, int depth) {
  constexpr std::array kWays = {WithLargeFrame, WithRealignedFrame, ThroughLibc, InAHandler,
                                OnAThread};
  depth == 0 ? Compare() : kWays[random() % kWays.size()](random, depth - 1);
}

TEST(Unwinder, AgreesWithLibunwindOnRandomStacks) {
  modules::Start();
  complete_unwinder::Load();
  complete_unwinder::Start();
  std::mt19937 random(1);
  for (int round = 0; round < 300 && !HasFailure(); ++round) Descend(random, round % 20);
}

TEST(Unwinder, NeverFaultsOnWildRegisters) {
  modules::Start();
  Registers here;
  CaptureRegisters(here);
  const auto stack = std::make_unique<FrameBuffer>();
  std::mt19937_64 random(2);
  int cut_short = 0;
  for (int round = 0; round < 20000; ++round) {
    StackMemory memory(here.sp);
    Registers wild{reinterpret_cast<uintptr_t>(&qsort_r) + random() % 400000,
                   round % 2 == 0 ? here.sp + 8 * (random() % 100000) : random() >> 17,
                   random() >> 17};
    stack->Truncate(0);
    cut_short += WalkNative(wild, memory, *stack) == WalkEnd::kCutShort ? 1 : 0;
  }
  EXPECT_GT(cut_short, 10000);
}

}  // namespace
}  // namespace seep
