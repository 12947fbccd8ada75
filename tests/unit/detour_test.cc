// Detours of functions that are written in assembly. Each returns three times its argument.
#include "interpose/detour/detour.h"

#include <gtest/gtest.h>

#include <atomic>
#include <string>
#include <thread>
#include <vector>

#include "unwinder/modules.h"

#if defined(__aarch64__)
#include "tests/unit/detoured_aarch64.h"
#else
#include "tests/unit/detoured_x86_64.h"
#endif

extern "C" bool seep_decode(uintptr_t address, uintptr_t limit, seep::Instruction& decoded);

extern "C" {
long AddsStackArgument(long);
long ReliesOnRegisters(long);
extern const char detoured_start[];  // NOLINT(modernize-avoid-c-arrays)
extern const char detoured_end[];    // NOLINT(modernize-avoid-c-arrays)
}

namespace seep {
namespace {

using Tripling = long (*)(long);

class Detours : public testing::Test {
 protected:
  Detours() { modules::Start(); }

  static long AddOne(long argument, long, long, long, long, const Tripling* original) {
    return (*original)(argument) + 1;
  }

  bool Add(Tripling function, const Shortcut& shortcut = {}) {
    Tripling& original = originals_[count_++];
    const auto added =
        set_.Add(decoder_,
                 {FunctionAt(reinterpret_cast<uintptr_t>(function)).value_or(CodeRange{}), 1,
                  shortcut, reinterpret_cast<void*>(&AddOne), static_cast<const void*>(&original)});
    original = reinterpret_cast<Tripling>(added.value_or(0));
    return added.has_value();
  }

  bool Apply() {
    return set_.Finish() && set_.Apply({reinterpret_cast<uintptr_t>(detoured_start),
                                        reinterpret_cast<uintptr_t>(detoured_end)});
  }
  static std::string Code() { return {detoured_start, detoured_end}; }
  void TearDown() override { set_.Restore(); }

  const Decoder decoder_{seep_decode};
  DetourSet set_;
  std::array<Tripling, 8> originals_{};
  size_t count_ = 0;
};

TEST_F(Detours, ReachTheHandlerAndLeaveNoTrace) {
  const std::string before = Code();
  for (const Tripling function : kUnderstood) ASSERT_TRUE(Add(function));
  EXPECT_EQ(Code(), before);
  ASSERT_TRUE(Apply());
  for (const Tripling function : kUnderstood) {
    for (const long argument : {0, 14}) EXPECT_EQ(function(argument), 3 * argument + 1);
  }
  set_.Restore();
  EXPECT_EQ(Code(), before);
}

TEST_F(Detours, AreRefusedWhereTheyCouldNotBeSafe) {
  for (const Tripling function : kRefused) EXPECT_FALSE(Add(function));
}

TEST_F(Detours, AShortcutSparesTheHandler) {
  static thread_local uint64_t countdown = 10;
  static std::array<uint64_t, 2> filter = {0, 1 << 3};
  ASSERT_TRUE(Add(AfterPushes, {Shortcut::Kind::kCountdown, &countdown}));
  ASSERT_TRUE(Add(AtBranch, {Shortcut::Kind::kFilter, filter.data(), 4, 128}));
  ASSERT_TRUE(Apply());
  EXPECT_EQ(AfterPushes(6), 18);
  EXPECT_EQ(AfterPushes(4), 13);
  EXPECT_EQ(countdown, 4);
  for (long granule = 0; granule < 256; ++granule)
    EXPECT_EQ(AtBranch(16 * granule), 48 * granule + (granule % 128 == 67 ? 1 : 0)) << granule;
}

TEST_F(Detours, AnObserverLeavesEveryRegisterAndTheStackArguments) {
  static std::array<uint64_t, 2> filter = {~uint64_t{0}, 0};
  static std::vector<uintptr_t> results;
  Observer observer{.before =
                        [](const Observer&, Observer::Call& call) {
                          SpoilRegisters();
                          return call.arguments[0] % 2 == 1;
                        },
                    .after =
                        [](const Observer&, const Observer::Call& call) {
                          results.push_back(call.result);
                          SpoilRegisters();
                        }};
  observer.original =
      set_.Add(
              decoder_,
              {.function =
                   FunctionAt(reinterpret_cast<uintptr_t>(AddsStackArgument)).value_or(CodeRange{}),
               .arguments = 1,
               .shortcut = {Shortcut::Kind::kFilter, filter.data(), 0, 128},
               .observer = &observer})
          .value_or(0);
  ASSERT_TRUE(observer.original != 0 && Apply());
  // The observer follows the first, only sees the second begin, and is spared the third.
  for (const long argument : {5, 6, 65})
    EXPECT_EQ(ReliesOnRegisters(argument), 4 * argument + 9100);
  EXPECT_EQ(results, std::vector<uintptr_t>{115});
}

TEST_F(Detours, ComeAndGoWhileAnotherThreadRunsTheFunctions) {
  for (const Tripling function : kUnderstood) ASSERT_TRUE(Add(function));
  std::array<std::atomic<long>, 2> calls{};  // without and with a detour
  std::atomic<bool> is_over{false};
  std::thread caller([&] {
    for (long argument = 0; !is_over; ++argument)
      ++calls.at(kUnderstood[argument % kUnderstood.size()](argument) - 3 * argument);
  });
  for (int round = 0; round < 2000 || calls[0] == 0 || calls[1] == 0; ++round) {
    EXPECT_TRUE(Apply());
    set_.Restore();
  }
  is_over = true;
  caller.join();
}

}  // namespace
}  // namespace seep
