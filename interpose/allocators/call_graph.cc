#include "interpose/allocators/call_graph.h"

#include <algorithm>

#include "interpose/detour/platform/stub.h"

namespace seep {
namespace {

using Kind = Instruction::Kind;

// An entry of the PLT begins with an indirect jump.
bool IsImport(const Decoder& decoder, CodeRange function) {
  bool is_import = false;
  decoder.ForEachInstruction(function, [&](const Instruction& first) {
    is_import = first.kind == Kind::kLeave;
    return first.kind == Kind::kPlain && first.written == 0;
  });
  return is_import;
}

}  // namespace

size_t FindAllocatorCode(const Decoder& decoder, const KnownAllocator& allocator, uintptr_t bias,
                         std::span<LinkedAllocator::Code> found) {
  size_t count = 0;
  const auto add = [&](uintptr_t address) {
    const std::optional<CodeRange> function = FunctionAt(address);
    if (function && count < found.size() &&
        std::ranges::count(found.first(count), address - bias, &LinkedAllocator::Code::start) ==
            0) {
      found[count++] = {function->start - bias, function->end - bias};
    }
  };
  for (const KnownAllocator::Function& function : allocator.functions()) add(function.address);
  const size_t entries = count;
  std::ranges::for_each(allocator.OtherEntries(), add);

  for (size_t index = 0; index < count; ++index) {
    const CodeRange function{found[index].start + bias, found[index].end + bias};
    decoder.ForEachInstruction(function, [&](const Instruction& each) {
      // An entry that has been inlined leaves only what it calls.
      if (each.HasTarget() && !function.Contains(each.operand) &&
          (each.kind != Kind::kCall || index < entries))
        add(each.operand);
      return true;
    });
  }
  return count;
}

bool IsFreeInlined(const Decoder& decoder, const KnownAllocator& allocator, CodeRange text) {
  const std::optional<CodeRange> free = FunctionAt(allocator.Own("free"));
  if (!free) return false;
  uintptr_t slow_path = 0;
  bool has_others = false;
  decoder.ForEachInstruction(*free, [&](const Instruction& each) {
    const std::optional<CodeRange> callee =
        each.HasTarget() && !free->Contains(each.operand) ? FunctionAt(each.operand) : std::nullopt;
    if (!callee || IsImport(decoder, *callee)) return true;
    has_others |= slow_path != 0 && slow_path != callee->start;
    slow_path = callee->start;
    return true;
  });
  // A free that is more than a fast path and one call is too large to be inlined.
  if (slow_path == 0 || has_others) return false;

  for (uintptr_t at = 0; (at = FindBranchTo(slow_path, text)) != 0; text.start = at + 1) {
    const std::optional<CodeRange> caller = FunctionAround(at);
    if (caller && std::ranges::count(allocator.functions(), caller->start,
                                     &KnownAllocator::Function::address) == 0)
      return true;
  }
  return false;
}

}  // namespace seep
