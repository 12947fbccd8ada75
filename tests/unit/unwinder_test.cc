// Both walks give the stacks that libunwind gives.
#define UNW_LOCAL_ONLY
#include <dlfcn.h>
#include <dwarf.h>
#include <gtest/gtest.h>
#include <libunwind.h>

#include <csignal>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <memory>
#include <random>
#include <thread>

#include "tests/support/paths.h"
#include "unwinder/complete_walk.h"
#include "unwinder/dwarf_expression.h"
#include "unwinder/native_walk.h"
#include "unwinder/platform/object_list.h"

// As in OpenSSL's assembly, the caller's stack pointer is kept in a slot of the realigned frame.
extern "C" void CallFromHandWrittenFrame(void* argument, void (*function)(void*));
#if defined(__aarch64__)
asm(R"(
        .text
CallFromHandWrittenFrame:
        .cfi_startproc
        stp x19, x30, [sp, #-16]!
        .cfi_offset x19, -16
        .cfi_offset x30, -8
        mov x19, x29
        .cfi_register x29, x19
        mov x29, #0
        mov x9, sp
        sub x10, x9, #64
        and sp, x10, #-64
        str x9, [sp, #40]
        .cfi_escape 0x0f, 5, 0x8f, 40, 0x06, 0x23, 16
        blr x1
        mov x29, x19
        ldr x9, [sp, #40]
        mov sp, x9
        ldp x19, x30, [sp], #16
        ret
        .cfi_endproc
)");
#else
asm(R"(
        .text
CallFromHandWrittenFrame:
        .cfi_startproc
        mov %rsp, %rax
        .cfi_def_cfa_register rax
        push %r12
        .cfi_offset r12, -16
        mov %rbp, %r12
        .cfi_register rbp, r12
        xor %ebp, %ebp
        sub $64, %rsp
        and $-64, %rsp
        mov %rax, 40(%rsp)
        .cfi_escape 0x0f, 5, 0x77, 40, 0x06, 0x23, 8
        call *%rsi
        mov %r12, %rbp
        mov 40(%rsp), %rax
        mov -8(%rax), %r12
        mov %rax, %rsp
        .cfi_def_cfa rsp, 8
        .cfi_restore rbp
        .cfi_restore r12
        ret
        .cfi_endproc
)");
#endif

namespace seep {
namespace {

using format::Frame;

// Without their first frame, which differs in its address.
std::vector<uint64_t> Words(const FrameBuffer& stack) {
  std::vector<uint64_t> words;
  for (const Frame frame : stack.frames().subspan(1)) words.push_back(frame.word());
  return words;
}

bool IsSignalTrampoline(uintptr_t address) {
  return std::memcmp(reinterpret_cast<void*>(address), kSignalReturnCode.data(),
                     kSignalReturnCode.size()) == 0;
}

[[gnu::noinline]] void Compare() {
  const auto oracle = std::make_unique<FrameBuffer>();
  unw_context_t context;
  unw_cursor_t cursor;
  unw_getcontext(&context);
  unw_init_local(&cursor, &context);
  bool was_interrupted = false;
  do {
    unw_word_t pc = 0;
    PlacedModule module;
    unw_get_reg(&cursor, UNW_REG_IP, &pc);
    if (!was_interrupted) --pc;
    ASSERT_TRUE(modules::Find(pc, module) && PushNativeFrame(module, pc, *oracle));
    was_interrupted = IsSignalTrampoline(pc + 1);
  } while (unw_step(&cursor) > 0);

  const auto stack = std::make_unique<FrameBuffer>();
  Registers registers;
  CaptureRegisters(registers);
  StackMemory memory(registers.sp);
  EXPECT_EQ(WalkNative(registers, memory, *stack), WalkEnd::kOutermost);
  EXPECT_EQ(Words(*stack), Words(*oracle));
  stack->Truncate(0);
  EXPECT_EQ(WalkCompletely(registers, memory, *stack), WalkEnd::kOutermost);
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

[[gnu::noinline]] void ThroughAssembly(std::mt19937& random, int depth) {
  std::function<void()> next = [&] { Descend(random, depth); };
  CallFromHandWrittenFrame(
      &next, [](void* function) { (*static_cast<std::function<void()>*>(function))(); });
}

[[gnu::noinline]] void InASignalHandler(std::mt19937& random, int depth) {
  static std::function<void()>* next = nullptr;
  std::function<void()> descend = [&] { Descend(random, depth); };
  next = &descend;
  struct sigaction action {};
  action.sa_handler = [](int) { (*next)(); };
  action.sa_flags = SA_NODEFER;
  sigaction(SIGUSR1, &action, nullptr);
  raise(SIGUSR1);
  next = nullptr;
}

[[gnu::noinline]] void OnAThread(std::mt19937& random, int depth) {
  std::thread(Descend, std::ref(random), depth).join();
}

void Descend(std::mt19937& random, int depth) {
  constexpr std::array kWays = {WithLargeFrame,  WithRealignedFrame, ThroughLibc, InAHandler,
                                ThroughAssembly, InASignalHandler,   OnAThread};
  depth == 0 ? Compare() : kWays[random() % kWays.size()](random, depth - 1);
}

TEST(Unwinder, AgreesWithLibunwindOnRandomStacks) {
  modules::Start();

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
    cut_short +=
        (round % 4 < 2 ? WalkNative : WalkCompletely)(wild, memory, *stack) == WalkEnd::kCutShort
            ? 1
            : 0;
  }
  EXPECT_GT(cut_short, 10000);
}

std::optional<uintptr_t> Compute(const std::vector<uint8_t>& code) {
  Registers here;
  CaptureRegisters(here);
  const uintptr_t word = 1234;
  Escape(const_cast<uintptr_t*>(&word));
  StackMemory memory(here.sp);
  RegisterFile registers;
  registers.Set(7, 1000);
  registers.Set(6, reinterpret_cast<uintptr_t>(&word) + 8);
  registers.Set(16, 0x40102b);
  const auto start = reinterpret_cast<uintptr_t>(code.data());
  return Evaluate({start, start + code.size()}, registers, memory, std::nullopt);
}

TEST(Unwinder, EvaluatesExpressions) {
  // What linkers emit for a PLT entry, here past its push.
  EXPECT_EQ(Compute({DW_OP_breg7, 8, DW_OP_breg16, 0, DW_OP_lit15, DW_OP_and, DW_OP_lit11, DW_OP_ge,
                     DW_OP_lit3, DW_OP_shl, DW_OP_plus}),
            1016);
  EXPECT_EQ(Compute({DW_OP_breg6, 0x78, DW_OP_deref}), 1234);
  EXPECT_EQ(Compute({DW_OP_lit9, DW_OP_const1s, 0xfe, DW_OP_minus}), 11);
  EXPECT_EQ(Compute({DW_OP_lit1, DW_OP_lit2, DW_OP_lit3, DW_OP_rot, DW_OP_drop, DW_OP_minus}), 2);
  EXPECT_EQ(Compute({DW_OP_lit5, DW_OP_lit1, DW_OP_bra, 1, 0, DW_OP_neg}), 5);
  EXPECT_EQ(Compute({DW_OP_lit5, DW_OP_lit0, DW_OP_bra, 1, 0, DW_OP_neg}), uintptr_t{0} - 5);
}

TEST(Unwinder, RefusesExpressionsThatItCannotFinish) {
  for (const std::vector<uint8_t>& code : {std::vector<uint8_t>{},
                                           {DW_OP_breg3, 0},
                                           {DW_OP_lit8, DW_OP_deref},
                                           {DW_OP_lit1, DW_OP_plus},
                                           {DW_OP_const4u, 1},
                                           {DW_OP_lit1, DW_OP_skip, 0xfd, 0xff},
                                           {DW_OP_lit1, DW_OP_lit1, DW_OP_call2},
                                           std::vector<uint8_t>(100, DW_OP_lit1)}) {
    EXPECT_EQ(Compute(code), std::nullopt) << testing::PrintToString(code);
  }
}

TEST(ObjectList, FollowsTheLoaderAsLibrariesComeAndGo) {
  object_list::Start();
  std::mt19937 random(1);
  const std::array<std::string, 2> letters = {"a", "b"};
  std::array<void*, 2> libraries{};
  std::vector<void*> addresses = {reinterpret_cast<void*>(&Words), reinterpret_cast<void*>(&dlopen),
                                  &random};
  for (int round = 0; round < 5000; ++round) {
    const size_t which = random() % 2;
    if (libraries[which] != nullptr) {
      dlclose(std::exchange(libraries[which], nullptr));
    } else {
      const std::string path = test::Program("libplugin_" + letters[which] + ".so");
      libraries[which] = dlopen(path.c_str(), RTLD_NOW);
      link_map* map = nullptr;
      ASSERT_EQ(dlinfo(libraries[which], RTLD_DI_LINKMAP, static_cast<void*>(&map)), 0);
      if (std::ranges::count(addresses, map->l_ld) == 0) addresses.push_back(map->l_ld);
    }
    // Between two looks, a library may go and come back as it was, but behind the other.
    if (random() % 3 != 0) continue;
    std::ranges::shuffle(addresses, random);
    for (void* address : addresses) {
      Dl_info truth{};
      LoadedObject found;
      ASSERT_EQ(object_list::Find(reinterpret_cast<uintptr_t>(address), found),
                dladdr(address, &truth) != 0);
      EXPECT_EQ(reinterpret_cast<void*>(found.start), truth.dli_fbase);
      if (found.start != 0 && found.name[0] != '\0') {
        EXPECT_STREQ(found.name, truth.dli_fname);
      }
    }
  }
}

}  // namespace
}  // namespace seep
