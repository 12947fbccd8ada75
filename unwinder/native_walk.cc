#include "unwinder/native_walk.h"

#include <array>
#include <atomic>
#include <bit>

#include "interpose/base/arena.h"
#include "unwinder/complete_walk.h"
#include "unwinder/frame_rule.h"
#include "unwinder/platform/frame_pointer.h"

namespace seep {
namespace {

using format::Frame;

// The cache is keyed by module number and ELF address, so unloading a library invalidates nothing.
// An entry holds the key xor the rule: one that two threads wrote at once matches no key.
struct CachedRule {
  std::atomic<uint64_t> check;
  std::atomic<uint64_t> rule;
};
constexpr int kCacheBits = 14;
constinit std::array<CachedRule, 1 << kCacheBits> rule_cache{};

// The part in use grows with the misses, so that a short-lived process touches few pages.
constexpr int kFewestCacheBits = 8;
constinit std::atomic<uint32_t> cache_misses{0};
constinit std::atomic<int> bits_in_use{kFewestCacheBits};

void CountMiss(int bits) {
  if (bits < kCacheBits && ++cache_misses >= 1U << (bits - 1)) bits_in_use = bits + 1;
}

constinit std::array<std::atomic<uint32_t>, 2> hidden_modules{};

Frame FrameAt(const PlacedModule& module, uintptr_t pc) {
  return {Frame::Kind::kNative, module.id, pc - module.bias};
}

// The last byte of a call begins no instruction, so `is_exact` need not be in the key.
[[gnu::always_inline]] inline FrameRule RuleAt(const PlacedModule& module, uintptr_t pc,
                                               bool is_exact) {
  const uint64_t key = FrameAt(module, pc).word() * 0x9e3779b97f4a7c15;
  const int bits = bits_in_use.load(std::memory_order_relaxed);
  CachedRule& entry = rule_cache[key >> (64 - bits)];
  uint64_t rule = entry.rule.load(std::memory_order_relaxed);
  if ((entry.check.load(std::memory_order_relaxed) ^ rule) != key) [[unlikely]] {
    CountMiss(bits);
    rule = std::bit_cast<uint64_t>(ComputeFrameRule(module, pc, is_exact));
    entry.rule.store(rule, std::memory_order_relaxed);
    entry.check.store(key ^ rule, std::memory_order_relaxed);
  }
  return std::bit_cast<FrameRule>(rule);
}

struct Position {
  uintptr_t pc;
  uintptr_t sp;
  uintptr_t fp;
  uintptr_t link;  // only the innermost frame can have one
};

bool StepToCaller(FrameRule rule, StackMemory& memory, Position& at) {
  uintptr_t cfa = (rule.cfa == FrameRule::Cfa::kFromSp ? at.sp : at.fp) + rule.cfa_offset();
  if (rule.cfa == FrameRule::Cfa::kSavedNearFp && !memory.Read(cfa, cfa)) return false;
  if (kHasLinkRegister && rule.return_address_offset == 0) {
    if (cfa < at.sp || at.link == 0) return false;
    at.pc = at.link;
  } else if (cfa <= at.sp || !memory.Read(cfa + rule.return_address_offset, at.pc)) {
    return false;
  }
  at.pc = StripSignature(at.pc);
  at.link = 0;
  at.sp = cfa;
  if (rule.fp == FrameRule::Fp::kUnchanged) return true;
  const uintptr_t base = rule.fp == FrameRule::Fp::kSavedNearCfa ? cfa : at.fp;
  return memory.Read(base + rule.fp_offset, at.fp);
}

// The kernel does not tell the link register of a blocked thread, so the caller of a function that
// has not saved it is unknown. Compilers put a frame's record at its bottom, and that leads on.
[[gnu::noinline]] bool SkipUnknownCaller(FrameRule leaf, StackMemory& memory, Position& at) {
  const uintptr_t record = at.sp + leaf.cfa_offset();
  PlacedModule module;
  if (leaf.cfa != FrameRule::Cfa::kFromSp || !memory.Read(record, at.fp) || at.fp <= record ||
      !memory.Read(record + sizeof at.fp, at.pc))
    return false;
  at.pc = StripSignature(at.pc);
  if (!FollowsCall(at.pc, *memory.copy()) || !modules::Find(at.pc - 1, module)) return false;
  const FrameRule rule = RuleAt(module, at.pc - 1, false);
  at.sp = rule.cfa == FrameRule::Cfa::kFromSp ? at.fp - rule.fp_offset - rule.cfa_offset() : record;
  return rule.fp == FrameRule::Fp::kSavedNearCfa && at.sp >= record;
}

}  // namespace

void HideModuleAt(const void* address) {
  PlacedModule module;
  if (!modules::Find(reinterpret_cast<uintptr_t>(address), module)) return;
  hidden_modules[hidden_modules[0] == 0 || hidden_modules[0] == module.id ? 0 : 1] = module.id;
}

void ClearFrameRuleCache() { arena::Wipe(&rule_cache, sizeof rule_cache); }

bool IsHidden(const PlacedModule& module) {
  return module.id == hidden_modules[0].load(std::memory_order_relaxed) ||
         module.id == hidden_modules[1].load(std::memory_order_relaxed);
}

bool PushNativeFrame(const PlacedModule& module, uintptr_t pc, FrameBuffer& stack) {
  return IsHidden(module) || stack.Push(FrameAt(module, pc));
}

WalkEnd WalkNative(Registers& registers, StackMemory& memory, FrameBuffer& stack) {
  const uint32_t size_before = stack.size();
  Position at{registers.pc + (registers.is_exact ? 1 : 0), registers.sp, registers.fp,
              registers.link};
  PlacedModule module;
  for (bool is_first = true; at.pc != 0; is_first = false) {
    // The instruction after a call that never returns may belong to the next function.
    const uintptr_t call = at.pc - 1;
    if (!module.Contains(call) && !modules::Find(call, module)) {
      if (!is_first) registers = {at.pc, at.sp, at.fp};
      return WalkEnd::kGeneratedCode;
    }
    if (!PushNativeFrame(module, call, stack)) return WalkEnd::kTooDeep;

    const FrameRule rule = RuleAt(module, call, is_first && registers.is_exact);
    if (rule.cfa == FrameRule::Cfa::kOutermost) break;
    if (rule.cfa == FrameRule::Cfa::kComplex) {
      // From the start again, since such a frame may need any of the saved registers.
      stack.Truncate(size_before);
      return WalkCompletely(registers, memory, stack);
    }
    if (at.fp == kUnknownFramePointer && rule.cfa == FrameRule::Cfa::kFromFp &&
        memory.copy() != nullptr) {
      // No inner frame has changed it, so it also holds if the walk has to start again.
      registers.fp = at.fp = FindFramePointer(module, call, at.sp, *memory.copy());
    }
    if (rule.cfa == FrameRule::Cfa::kNoInformation) return WalkEnd::kCutShort;
    if (StepToCaller(rule, memory, at)) continue;
    const bool lacks_link =
        kHasLinkRegister && rule.return_address_offset == 0 && is_first && memory.copy() != nullptr;
    if (!lacks_link || !SkipUnknownCaller(rule, memory, at)) return WalkEnd::kCutShort;
    stack.End(format::Marker::kCutShort);
  }
  return WalkEnd::kOutermost;
}

}  // namespace seep
