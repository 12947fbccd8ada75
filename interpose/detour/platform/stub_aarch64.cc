#include <algorithm>
#include <bit>

#include "interpose/base/dynamic_section.h"
#include "interpose/base/platform/libc.h"
#include "interpose/detour/platform/assembler_aarch64.h"
#include "interpose/detour/platform/stub.h"

// observer_aarch64.S has it.
extern "C" [[gnu::visibility("hidden")]] void seep_observe();

namespace seep {
namespace {

using aarch64::kInstructionBytes;
using aarch64::Word;

constexpr uint32_t kX16 = Assembler::kX16;
constexpr uint32_t kX17 = Assembler::kX17;

static_assert(offsetof(Observer, before) == 8 && offsetof(Observer, after) == 16 &&
              offsetof(Observer::Call, result) == 48 && sizeof(Observer::Call) == 64);

void CallHandler(const DetourRequest& request, Assembler& code) {
  constexpr uint32_t kSixthArgument = 5;
  if (request.observer != nullptr) {
    code.Set(kX17, request.observer);
    return code.JumpFar(reinterpret_cast<const void*>(&seep_observe));
  }
  code.Set(kSixthArgument, request.context);
  code.JumpFar(request.handler);
}

// Puts the address of the thread-local variable into x16.
void PointAtThreadLocal(const void* variable, Assembler& code) {
  const uintptr_t offset = reinterpret_cast<uintptr_t>(variable) -
                           reinterpret_cast<uintptr_t>(__builtin_thread_pointer());
  code.Emit(0xd53bd040 | kX16);  // mrs x16, tpidr_el0
  for (uintptr_t rest = offset >> 12, part = 0; code.ok() && rest != 0; rest -= part) {
    part = std::min<uintptr_t>(rest, 0xfff);
    code.Emit(0x91400000 | part << 10 | kX16 << 5 | kX16);  // add x16, x16, part << 12
  }
  code.Emit(0x91000000 | (offset & 0xfff) << 10 | kX16 << 5 | kX16);  // add x16, x16, the rest
}

void CountDown(const Shortcut& shortcut, uintptr_t to_handler, Assembler& code) {
  constexpr uint32_t kIfLowerOrSame = 0x54000009;
  const uint32_t size = shortcut.fixed_size != 0 ? kX16 : shortcut.argument;
  PointAtThreadLocal(shortcut.data, code);
  code.Emit(0xf9400000 | kX16 << 5 | kX17);  // ldr x17, [x16]
  if (size == kX16) code.Set(kX16, shortcut.fixed_size);
  code.Emit(0xeb000000 | size << 16 | kX17 << 5 | kX17);  // subs x17, x17, size
  code.Branch(kIfLowerOrSame, to_handler);
  if (size == kX16) PointAtThreadLocal(shortcut.data, code);
  code.Emit(0xf9000000 | kX16 << 5 | kX17);  // str x17, [x16]
}

void TestFilter(const Shortcut& shortcut, uintptr_t to_handler, Assembler& code) {
  const auto extract = [&](uint32_t lowest, uint32_t width) {  // ubfx x16, argument, ...
    code.Emit(0xd3400000 | lowest << 16 | (lowest + width - 1) << 10 | shortcut.argument << 5 |
              kX16);
  };
  extract(shortcut.granule_bits + 6, std::countr_zero(shortcut.filter_bits / 64));
  code.Set(kX17, shortcut.data);
  code.Emit(0xf8607800 | kX16 << 16 | kX17 << 5 | kX17);  // ldr x17, [x17, x16, lsl 3]
  extract(shortcut.granule_bits, 6);
  code.Emit(0x9ac02400 | kX16 << 16 | kX17 << 5 | kX17);  // lsr x17, x17, x16
  code.Branch(0x37000000 | kX17, to_handler);             // tbnz x17, 0
}

// A loop that goes back to the site would count as a new call each time.
bool HasLabelUpTo(const Decoder& decoder, CodeRange function, uintptr_t site) {
  bool has_label = false;
  decoder.ForEachInstruction(function, [&](const Instruction& each) {
    has_label = each.HasTarget() && each.kind != Instruction::Kind::kCall &&
                CodeRange{function.start, site + 1}.Contains(each.operand);
    return !has_label;
  });
  return has_label;
}

}  // namespace

const uintptr_t kJumpReach = uintptr_t{1} << 27;

// The loader guards a module's code with BTI if the CPU has that and the module's notes ask for it.
int ExtraProtectionOf(CodeRange text) {
  constexpr unsigned long kCpuHasBti = 1 << 17;
  constexpr uint32_t kPropertySegment = 0x6474e553;
  constexpr uint32_t kFeatureProperty = 0xc0000000;
  constexpr uintptr_t kNoteHeaderBytes = 16;
  constexpr int kProtectBti = 0x10;
  constexpr unsigned long kSecondCapabilities = 26;
  // musl's loader never does.
  if (IsMusl() || (AuxiliaryValue(kSecondCapabilities) & kCpuHasBti) == 0) return 0;
  bool is_guarded = false;
  ForEachModule([&](const dl_phdr_info& module) {
    if (!ModuleContains(module, reinterpret_cast<void*>(text.start))) return false;
    for (const ElfW(Phdr) & segment : std::span(module.dlpi_phdr, module.dlpi_phnum)) {
      if (segment.p_type != kPropertySegment) continue;
      const uintptr_t start = module.dlpi_addr + segment.p_vaddr;
      // Each property has a type, a size, and that many bytes, aligned to eight.
      for (uintptr_t at = start + kNoteHeaderBytes; at + 12 <= start + segment.p_memsz;
           at += 8 + (uintptr_t{Load<uint32_t>(at + 4)} + 7) / 8 * 8)
        is_guarded |= Load<uint32_t>(at) == kFeatureProperty && Load<uint32_t>(at + 8) % 2 != 0;
    }
    return true;
  });
  return is_guarded ? kProtectBti : 0;
}

std::optional<Detour> BuildDetour(const Decoder& decoder, const DetourRequest& request,
                                  uintptr_t stub, std::span<const Detour>) {
  // An indirect call must still land on a pad, which an instruction that signs is too.
  const CodeRange function = request.function;
  const Word first{Load<uint32_t>(function.start)};
  const bool signs = first.bits == aarch64::kSignA || first.bits == aarch64::kSignB;
  const uintptr_t site = function.start + (signs || first.IsLandingPad() ? kInstructionBytes : 0);
  if (!function.Contains(site) || Word{Load<uint32_t>(site)}.IsTrap() ||
      HasLabelUpTo(decoder, function, site))
    return std::nullopt;

  Assembler code(stub, kStubBytes);
  CallHandler(request, code);
  const uintptr_t entry = code.here();
  if (signs)
    code.Emit(first.bits == aarch64::kSignA ? aarch64::kAuthenticateA : aarch64::kAuthenticateB);
  if (request.shortcut.kind == Shortcut::Kind::kCountdown) CountDown(request.shortcut, stub, code);
  if (request.shortcut.kind == Shortcut::Kind::kFilter) TestFilter(request.shortcut, stub, code);
  if (request.shortcut.kind == Shortcut::Kind::kNone) code.Jump(stub);
  Detour detour{.original = code.here(), .site = {site, kInstructionBytes}};
  if (signs) code.Emit(first.bits);
  code.Move(site);
  code.Jump(site + kInstructionBytes);

  const uint32_t jump = code.JumpFrom(site, entry);
  std::memcpy(detour.site.before.data(), reinterpret_cast<void*>(site), kInstructionBytes);
  std::memcpy(detour.site.after.data(), &jump, sizeof jump);
  return code.ok() ? std::optional(detour) : std::nullopt;
}

void StoreCode(uintptr_t address, std::span<const uint8_t> bytes) {
  if (bytes.empty()) return;
  __atomic_store_n(reinterpret_cast<uint32_t*>(address),
                   Load<uint32_t>(reinterpret_cast<uintptr_t>(bytes.data())), __ATOMIC_RELEASE);
  PublishCode({address, address + kInstructionBytes});
}

uintptr_t FindBranchTo(uintptr_t target, CodeRange code) {
  for (uintptr_t at = (code.start + kInstructionBytes - 1) / kInstructionBytes * kInstructionBytes;
       at + kInstructionBytes <= code.end; at += kInstructionBytes) {
    const Word word{Load<uint32_t>(at)};
    if ((word.IsJump() || word.IsDirectCall() || word.IsConditional()) &&
        at + word.Distance() == target)
      return at;
  }
  return 0;
}

}  // namespace seep
