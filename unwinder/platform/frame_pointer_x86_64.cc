#include <algorithm>
#include <array>
#include <string_view>

#include "interpose/format/text.h"
#include "unwinder/call_frame_program.h"
#include "unwinder/platform/frame_pointer.h"

namespace seep {
namespace {

constexpr std::string_view kSetFramePointer = "\x48\x89\xe5";  // mov rbp, rsp
constexpr std::string_view kSubtractByte = "\x48\x83\xec";     // sub rsp, imm8
constexpr std::string_view kSubtractWord = "\x48\x81\xec";     // sub rsp, imm32
constexpr std::string_view kSubtract128 = "\x48\x83\xc4\x80";  // add rsp, -128
constexpr size_t kLongestPrologue = 96;
constexpr uintptr_t kFrameAlignment = 16;

// Returns the bytes between the frame pointer and the last register that the function has saved.
uintptr_t SavedBytes(const FrameRow& row) {
  constexpr int32_t kLinkFromCfa = -16;
  int32_t lowest = kLinkFromCfa;
  for (const FrameRow::Place place : row.registers) {
    if (place.kind == FrameRow::Kind::kAtCfaPlus) lowest = std::min<int32_t>(lowest, place.operand);
  }
  return kLinkFromCfa - lowest;
}

uintptr_t SubtractedBy(std::string_view code) {
  const auto operand = reinterpret_cast<uintptr_t>(code.data()) + kSubtractByte.size();
  if (code.starts_with(kSubtract128)) return 128;
  if (code.starts_with(kSubtractByte) && code.size() >= 4) return Load<uint8_t>(operand);
  return code.starts_with(kSubtractWord) && code.size() >= 7 ? Load<uint32_t>(operand) : 0;
}

}  // namespace

bool FollowsCall(uintptr_t address, ThreadCopy& thread) {
  constexpr uint8_t kDirectCall = 0xe8;
  std::array<uint8_t, 7> before{};
  if (!thread.Read(address - before.size(), before.data(), before.size())) return false;
  const auto is_indirect = [&](size_t length) {
    const uint8_t* call = &before[before.size() - length];
    return call[0] == 0xff && (call[1] & 0x38) == 0x10;
  };
  return before[before.size() - 5] == kDirectCall ||
         std::ranges::any_of(std::array<size_t, 5>{2, 3, 4, 6, 7}, is_indirect);
}

uintptr_t FindFramePointer(const PlacedModule& module, uintptr_t pc, uintptr_t sp,
                           ThreadCopy& thread) {
  const auto description = FindFrameDescription(module, pc);
  FrameRow row;
  if (!description || !RunCallFrameProgram(*description, pc, row)) return kUnknownFramePointer;
  const std::string_view code(reinterpret_cast<const char*>(description->function_start),
                              pc - description->function_start);
  const size_t start = code.find(kSetFramePointer);
  if (start == std::string_view::npos) return kUnknownFramePointer;

  // A large frame is made a page at a time, but a later subtraction may be for another call's
  // arguments. So each sum is tried, the largest first.
  std::array<uintptr_t, 8> sizes{SavedBytes(row)};
  size_t count = 1;
  for (size_t at = start; at < start + kLongestPrologue && count < sizes.size(); ++at) {
    if (const uintptr_t bytes = SubtractedBy(From(code, at))) {
      sizes[count] = sizes[count - 1] + bytes;
      ++count;
    }
  }
  while (count-- > 0) {
    const uintptr_t fp = (sp + sizes[count] + kFrameAlignment - 1) & ~(kFrameAlignment - 1);
    uintptr_t caller = 0;
    if (thread.ReadStack(fp + sizeof fp, caller) &&
        (FollowsCall(caller, thread) ||
         thread.ReadText(caller, kSignalReturnCode.size()) == kSignalReturnCode))
      return fp;
    if (count == 1) break;  // without its locals, the frame would end among them
  }
  return kUnknownFramePointer;
}

}  // namespace seep
