// Detours of functions whose prologues are written out here. Each returns three times its argument.
#include "interpose/detour/detour.h"

#include <gtest/gtest.h>

#include <atomic>
#include <string>
#include <thread>
#include <vector>

#include "unwinder/modules.h"

extern "C" bool seep_decode(uintptr_t address, uintptr_t limit, seep::Instruction& decoded);

// They have a page to themselves. A gap after each leaves no room for an island unless it is
// padding.
asm(R"(
  .macro function name
    .skip 160, 0xf4
    .p2align 4, 0xf4
    \name: .cfi_startproc
  .endm
  .macro end_function
    .cfi_endproc
  .endm

  .pushsection .rodata
  three: .quad 3
  .popsection

  .pushsection .text
  .p2align 12
  detoured_start:
  function LongFirst
    mov three(%rip), %rax
    imul %rdi, %rax
    ret
  end_function

  function AfterPushes
    push %rbp
    mov %rsp, %rbp
    push %rbx
    mov %rdi, %rbx
    push %r12
    mov %rdi, %r12
    sub $8, %rsp
    cmpq $3, three(%rip)
    jne 1f
    lea (%rbx, %r12, 2), %rax
  1:add $8, %rsp
    pop %r12
    pop %rbx
    pop %rbp
    ret
  end_function

  function AtBranch
    test %rdi, %rdi
    {disp32} jne 1f
    xor %eax, %eax
    ret
  1:lea (%rdi, %rdi, 2), %rax
    ret
  end_function

  function AtCall
    push %rbx
    call WithoutRoom
    pop %rbx
    ret
  end_function

  function BeforeIsland
    ret
  end_function
  .p2align 4
  ByIsland: .cfi_startproc
    lea (%rdi, %rdi, 2), %rax
    ret
  end_function

  function WithoutRoom
    lea (%rdi, %rdi, 2), %rax
    ret
  end_function

  function ChangesArgument
    add %rdi, %rdi
    mov three(%rip), %rax
    imul %rdi, %rax
    shr %rax
    ret
  end_function

  function LoopsInPrologue
    xor %eax, %eax
  1:add three(%rip), %rax
    dec %rdi
    jg 1b
    ret
  end_function

  function ChangesSecondArgument
    add %rsi, %rsi
    mov three(%rip), %rax
    imul %rdi, %rax
    ret
  end_function

  function AddsSeventh
    mov three(%rip), %rax
    imul %rdi, %rax
    add 8(%rsp), %rax
    ret
  end_function

  # Keeps a value in each register that AddsSeventh leaves alone, and adds them to its result.
  function ReliesOnRegisters
    .irp register, rsi, rdx, rcx, r8, r9, r10, r11
    mov $1000, %\register
    .endr
    movq %rsi, %xmm0
    movq %rsi, %xmm15
    push $100
    call AddsSeventh
    add $8, %rsp
    .irp register, rdi, rsi, rdx, rcx, r8, r9, r10, r11
    add %\register, %rax
    .endr
    paddq %xmm15, %xmm0
    movq %xmm0, %rdx
    add %rdx, %rax
    ret
  end_function
  .p2align 12, 0xf4
  detoured_end:
  .popsection
)");

extern "C" {
long LongFirst(long);
long AfterPushes(long);
long AtBranch(long);
long AtCall(long);
long ByIsland(long);
long WithoutRoom(long);
long ChangesArgument(long);
long LoopsInPrologue(long);
long ChangesSecondArgument(long);
long AddsSeventh(long);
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

  static constexpr std::array kUnderstood = {LongFirst, AfterPushes, AtBranch, AtCall, ByIsland};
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
  for (const Tripling function :
       {WithoutRoom, ChangesArgument, ChangesSecondArgument, LoopsInPrologue})
    EXPECT_FALSE(Add(function));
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
  static constexpr auto kSpoilRegisters = [] {
    asm volatile(
        "pcmpeqd %%xmm0, %%xmm0; pcmpeqd %%xmm15, %%xmm15; xor %%r10d, %%r10d; xor %%r11d, %%r11d"
        :
        :
        : "xmm0", "xmm15", "r10", "r11");
  };
  Observer observer{.before =
                        [](const Observer&, Observer::Call& call) {
                          kSpoilRegisters();
                          return call.arguments[0] % 2 == 1;
                        },
                    .after =
                        [](const Observer&, const Observer::Call& call) {
                          results.push_back(call.result);
                          kSpoilRegisters();
                        }};
  observer.original =
      set_.Add(decoder_,
               {.function =
                    FunctionAt(reinterpret_cast<uintptr_t>(AddsSeventh)).value_or(CodeRange{}),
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
