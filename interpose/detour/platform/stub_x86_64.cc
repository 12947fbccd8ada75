#include <cpuid.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "interpose/detour/platform/assembler_x86_64.h"
#include "interpose/detour/platform/prologue_x86_64.h"
#include "interpose/detour/platform/stub.h"
#include "interpose/platform/cpu.h"

// observer_x86_64.S has these.
extern "C" [[gnu::visibility("hidden")]] void seep_observe();
extern "C" [[gnu::visibility("hidden")]] bool seep_has_xsave;

namespace seep {
namespace {

using Kind = Instruction::Kind;

static_assert(offsetof(Observer, before) == 8 && offsetof(Observer, after) == 16 &&
              offsetof(Observer::Call, result) == 48 && sizeof(Observer::Call) == 64);

constexpr uint8_t kJumpBytes = 5;
constexpr uint8_t kShortJumpBytes = 2;
constexpr uint8_t kBreakpoint = 0xcc;

// A CPU fetches code in aligned blocks of at least this size, so it never sees half of a store
// within one.
constexpr uintptr_t kFetchBytes = 16;

bool IsInOneFetch(uintptr_t address, size_t size) {
  return address % kFetchBytes + size <= kFetchBytes;
}

bool CanReplace(const Instruction& step, size_t jump_bytes) {
  return step.size >= jump_bytes && IsInOneFetch(step.address, jump_bytes) &&
         step.kind != Kind::kImmovable && step.kind != Kind::kPadding;
}

Patch JumpPatch(uintptr_t address, uint8_t size, uintptr_t target) {
  Patch patch{address, size};
  std::memcpy(patch.before.data(), reinterpret_cast<void*>(address), size);
  const uintptr_t distance = target - address - size;
  patch.after[0] = size == kJumpBytes ? 0xe9 : 0xeb;
  std::memcpy(&patch.after[1], &distance, size - 1);
  return patch;
}

// Calls visit(range) for each run of padding that no thread ever runs, from the start of a function
// up to the next one. Such a run aligns what follows it, and nothing falls into it.
template <typename Visit>
void ForEachDeadRun(const Decoder& decoder, CodeRange function, Visit visit) {
  constexpr uintptr_t kLongestGap = 64;
  uintptr_t run = 0;
  bool is_dead = false;
  const uintptr_t limit = std::min(function.end + kLongestGap, PageAtOrAfter(function.end));
  decoder.ForEachInstruction({function.start, limit}, [&](const Instruction& each) {
    const bool is_past = each.address >= function.end;
    if (each.kind == Kind::kPadding && !(is_past && FunctionAt(each.address))) {
      if (run == 0 && (is_dead || is_past)) run = each.address;
      return true;
    }
    if (run != 0 && each.address % 8 == 0) visit(CodeRange{run, each.address});
    run = 0;
    is_dead = each.kind == Kind::kJump || each.kind == Kind::kLeave;
    return !is_past;
  });
}

// Finds room for a jump within reach of a short one at `site`. The padding just before the function
// is best, since that island can be taken back.
void FindIsland(const Decoder& decoder, CodeRange function, uintptr_t site,
                std::span<const Detour> others, CodeRange& island_run, uintptr_t& island) {
  const CodeRange reach{site + kShortJumpBytes + INT8_MIN, site + kShortJumpBytes + INT8_MAX + 1};
  const auto is_free = [others](uintptr_t at) {
    return std::ranges::none_of(others, [at](const Detour& other) {
      return at < other.island.address + other.island.size &&
             other.island.address < at + kJumpBytes;
    });
  };
  for (uintptr_t at = reach.start; at < reach.end; ++at) {
    const std::optional<CodeRange> neighbour = FunctionAround(at);
    if (!neighbour) continue;
    ForEachDeadRun(decoder, *neighbour, [&](CodeRange run) {
      for (uintptr_t place = run.start; place + kJumpBytes <= run.end; ++place) {
        if (!reach.Contains(place) || !IsInOneFetch(place, kJumpBytes) || !is_free(place)) continue;
        if (island == 0 || run.end == function.start) {
          island = place;
          island_run = run;
        }
        return;
      }
    });
    at = neighbour->end - 1;
  }
}

int64_t OffsetInThread(const void* variable) {
  uintptr_t thread = 0;
  asm("mov %%fs:0, %0" : "=r"(thread));
  return static_cast<int64_t>(reinterpret_cast<uintptr_t>(variable) - thread);
}

// Returns the prefix and the middle bits of ModRM that name an argument's register.
std::pair<uint8_t, uint8_t> RegisterOf(int argument) {
  const int number = std::array{7, 6, 2, 1, 8, 9}[argument];
  return {0x48 | number / 8 << 2, number % 8 << 3};
}

// Writes "add fs:[countdown], size", or the same with sub.
void ChangeCountdown(const Shortcut& shortcut, bool adds, Assembler& code) {
  const auto [prefix, source] = RegisterOf(shortcut.argument);
  const uint8_t operation = adds ? 0 : 5 << 3;
  if (shortcut.fixed_size != 0) {
    code.Bytes({0x64, 0x48, 0x81, static_cast<uint8_t>(operation | 4), 0x25});
  } else {
    code.Bytes({0x64, prefix, static_cast<uint8_t>(operation | 1), static_cast<uint8_t>(source | 4),
                0x25});
  }
  code.Word32(OffsetInThread(shortcut.data));
  if (shortcut.fixed_size != 0) code.Word32(shortcut.fixed_size);
}

bool HasXsave() {
  std::array<unsigned, 4> registers{};
  auto& [eax, ebx, ecx, edx] = registers;
  return __get_cpuid(1, &eax, &ebx, &ecx, &edx) != 0 && (ecx & bit_OSXSAVE) != 0;
}

void CallHandler(const DetourRequest& request, Assembler& code) {
  if (request.shortcut.kind == Shortcut::Kind::kCountdown)
    ChangeCountdown(request.shortcut, true, code);
  if (request.observer != nullptr) {
    seep_has_xsave = HasXsave();
    code.Bytes({0xff, 0x35, 14, 0, 0, 0});  // push [the second address below]
    code.Bytes({0xff, 0x25, 0, 0, 0, 0});   // jmp [rip]
    code.Address(reinterpret_cast<const void*>(&seep_observe));
    code.Address(request.observer);
    return;
  }
  code.Bytes({0x49, 0xb9});  // mov r9, context
  code.Address(request.context);
  code.Bytes({0xff, 0x25, 0, 0, 0, 0});  // jmp [rip]
  code.Address(request.handler);
}

// Leaves the argument's bit in the carry flag, and changes rax and r11.
void TestFilter(const Shortcut& shortcut, Assembler& code) {
  const auto [prefix, source] = RegisterOf(shortcut.argument);
  const auto into_rax = static_cast<uint8_t>(0xc0 | source);
  const auto granule = static_cast<uint8_t>(shortcut.granule_bits);
  code.Bytes({prefix, 0x89, into_rax});                               // mov rax, argument
  code.Bytes({0x48, 0xc1, 0xe8, static_cast<uint8_t>(granule + 6)});  // shr rax, to a word's index
  code.Bytes({0x25});                                                 // and eax, words - 1
  code.Word32(static_cast<int64_t>(shortcut.filter_bits / 64 - 1));
  code.Bytes({0x49, 0xbb});  // mov r11, filter
  code.Address(shortcut.data);
  code.Bytes({0x4d, 0x8b, 0x1c, 0xc3});     // mov r11, [r11 + 8 * rax]
  code.Bytes({prefix, 0x89, into_rax});     // mov rax, argument
  code.Bytes({0x48, 0xc1, 0xe8, granule});  // shr rax, granule
  code.Bytes({0x49, 0x0f, 0xa3, 0xc3});     // bt r11, rax
}

// The code falls through if the handler is not needed.
void Test(const DetourRequest& request, uintptr_t to_handler, Assembler& code) {
  const Shortcut& shortcut = request.shortcut;
  if (shortcut.kind == Shortcut::Kind::kCountdown) {
    ChangeCountdown(shortcut, false, code);
    code.JumpIf(Assembler::kBelowOrEqual, to_handler);
  } else if (shortcut.kind == Shortcut::Kind::kFilter) {
    if (request.observer != nullptr) code.Bytes({0x50, 0x41, 0x53});  // push rax; push r11
    TestFilter(shortcut, code);
    if (request.observer != nullptr) code.Bytes({0x41, 0x5b, 0x58});  // pop r11; pop rax
    code.JumpIf(Assembler::kBelow, to_handler);
  } else {
    code.Jump(to_handler);
  }
}

}  // namespace

const uintptr_t kJumpReach = uintptr_t{1} << 31;

int ExtraProtectionOf(CodeRange) { return 0; }

std::optional<Detour> BuildDetour(const Decoder& decoder, const DetourRequest& request,
                                  uintptr_t stub, std::span<const Detour> others) {
  const Prologue prologue(decoder, request.function, request.arguments);
  const std::span<const Instruction> steps = prologue.steps();
  auto site = std::ranges::find_if(steps, [](auto& step) { return CanReplace(step, kJumpBytes); });
  CodeRange island_run;
  uintptr_t island = 0;
  if (site == steps.end()) {
    site = std::ranges::find_if(steps, [&](const Instruction& step) {
      if (CanReplace(step, kShortJumpBytes))
        FindIsland(decoder, request.function, step.address, others, island_run, island);
      return island != 0;
    });
  }
  if (site == steps.end()) return std::nullopt;
  const size_t index = site - steps.begin();

  Assembler code(stub, kStubBytes);
  CallHandler(request, code);
  while (code.ok() && code.here() % 64 != 0) code.Bytes({kBreakpoint});
  const uintptr_t entry = code.here();
  prologue.Undo(index, code);
  Test(request, stub, code);
  Detour detour{.original = code.here()};
  for (const Instruction& step : steps.first(index + 1)) code.Move(step);
  code.Jump(site->end());
  if (!code.ok()) return std::nullopt;

  detour.site = island == 0 ? JumpPatch(site->address, kJumpBytes, entry)
                            : JumpPatch(site->address, kShortJumpBytes, island);
  if (island != 0) detour.island = JumpPatch(island, kJumpBytes, entry);
  detour.can_restore_island = index == 0 && island == island_run.start &&
                              island_run.end == request.function.start &&
                              detour.island.before[0] != kBreakpoint;
  return detour;
}

void StoreCode(uintptr_t address, std::span<const uint8_t> bytes) {
  if (bytes.empty()) return;
  const uintptr_t start = std::min(address, address / kFetchBytes * kFetchBytes + 8);
  auto word = Load<uint64_t>(start);
  std::memcpy(reinterpret_cast<char*>(&word) + (address - start), bytes.data(), bytes.size());
  asm volatile("xchg %0, (%1)" : "+r"(word) : "r"(start) : "memory");
}

uintptr_t FindBranchTo(uintptr_t target, CodeRange code) {
  for (uintptr_t at = code.start; at + kJumpBytes <= code.end; ++at) {
    if (at + kJumpBytes + Load<int32_t>(at + 1) != target) continue;
    // The last is the second byte of a conditional jump.
    const auto opcode = Load<uint8_t>(at);
    if (opcode == 0xe8 || opcode == 0xe9 || (opcode & 0xf0) == 0x80) return at;
  }
  return 0;
}

}  // namespace seep
