// Measures the instructions that a compiler emits for the first x86-64 CPUs. The opcodes are those
// of Intel's manual, volume 2, appendix A.
#include <string_view>
#include <utility>

#include "interpose/platform/epilogue.h"

namespace seep {
namespace {

constexpr int kRsp = 4;
constexpr int kRbp = 5;
constexpr int kEscaped = 0x100;  // added to an opcode that follows 0x0f

// What follows each opcode: m is a ModRM byte, b a byte, z four bytes or two, q also eight, B and Z
// are m with b or z, and . is nothing. x is unknown.
constexpr std::string_view kOperands =
    "mmmmbzxxmmmmbzxxmmmmbzxxmmmmbzxxmmmmbzxxmmmmbzxxmmmmbzxxmmmmbzxx"
    "xxxxxxxxxxxxxxxx................xxxmxxxxzZbBxxxxbbbbbbbbbbbbbbbb"
    "BZxBmmmmmmmmmmmm..........x.....xxxx....bz......bbbbbbbbqqqqqqqq"
    "BBx.xxBZx.xxxxxxmmmmxxxxmmmmmmmmxxxxxxxxzzxbxxxxxxxxx.mm......mm"
    // These are escaped.
    "xxxxx.xxxxxxxmxxmmmmmmmmmmmmmmmmxxxxxxxxmmmmmmmmx.xxxxxxxxxxxxxx"
    "mmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmBBBBmmm.xxxxmmmm"
    "zzzzzzzzzzzzzzzzmmmmmmmmmmmmmmmmxx.mBmxxxxxmBmmmmmmmmmmmmxBmmmmm"
    "mmBmBBBm........mmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmx";
static_assert(kOperands.size() == 2 * kEscaped);

struct Decoded {
  int opcode = 0;
  int rex = 0;
  // These three come from the ModRM byte.
  int mode = 0;
  int reg = -1;
  int base = -1;  // the other register, or the base of an address without an index
  bool is_from_rip = false;
  int32_t displacement = 0;
  int32_t immediate = 0;
  size_t next = 0;

  bool HasRegister(int number) const { return mode == 3 && base == number; }
};

class CodeReader {
 public:
  CodeReader(std::span<const uint8_t> code, size_t at) : code_(code), at_(at) {}

  std::optional<Decoded> Read() {
    Decoded decoded;
    bool is_short = false;
    int byte = Byte();
    for (; std::string_view("\x26\x2e\x36\x3e\x64\x65\x66\x67\xf0\xf2\xf3")
               .find(static_cast<char>(byte)) != std::string_view::npos;
         byte = Byte())
      is_short |= byte == 0x66;
    if (byte >> 4 == 4) decoded.rex = std::exchange(byte, Byte());
    decoded.opcode = byte == 0x0f ? kEscaped + Byte() : byte;

    char operands = kOperands[decoded.opcode];
    if (operands == 'm' || operands == 'B' || operands == 'Z') ReadAddress(decoded);
    // Of this group, only test has an immediate.
    if (decoded.opcode / 2 == 0xf6 / 2 && decoded.reg % 8 < 2)
      operands = decoded.opcode == 0xf6 ? 'b' : 'z';
    const bool is_wide = (decoded.rex & 8) != 0;
    if (operands == 'b' || operands == 'B') decoded.immediate = Signed(1);
    if (operands == 'z' || operands == 'Z' || operands == 'q')
      decoded.immediate = Signed(is_short && !is_wide ? 2 : 4);
    if (operands == 'q' && is_wide) Signed(4);
    decoded.next = at_;
    return operands != 'x' && is_inside_ ? std::optional(decoded) : std::nullopt;
  }

 private:
  int Byte() {
    is_inside_ &= at_ < code_.size();
    return is_inside_ ? code_[at_++] : 0;
  }

  int32_t Signed(int bytes) {
    uint32_t value = 0;
    for (int index = 0; index < bytes; ++index) value |= static_cast<uint32_t>(Byte()) << 8 * index;
    return static_cast<int32_t>(value << (32 - 8 * bytes)) >> (32 - 8 * bytes);
  }

  void ReadAddress(Decoded& decoded) {
    const int byte = Byte();
    decoded.mode = byte >> 6;
    decoded.reg = (byte >> 3 & 7) | (decoded.rex & 4) << 1;
    const bool has_sib = decoded.mode != 3 && byte % 8 == kRsp;
    const int sib = has_sib ? Byte() : byte;
    const bool has_no_base = decoded.mode == 0 && sib % 8 == kRbp;
    const bool has_index = has_sib && ((sib >> 3 & 7) != kRsp || (decoded.rex & 2) != 0);
    if (!has_no_base && !has_index) decoded.base = sib % 8 | (decoded.rex & 1) << 3;
    decoded.is_from_rip = has_no_base && !has_sib;
    if (decoded.mode == 1) decoded.displacement = Signed(1);
    if (decoded.mode == 2 || has_no_base) decoded.displacement = Signed(4);
  }

  std::span<const uint8_t> code_;
  size_t at_;
  bool is_inside_ = true;
};

void Pop(StackEffect& effect, int32_t StackEffect::*slot) {
  effect.is_load = true;
  if (slot != nullptr) effect.*slot = 0;
  effect.added_to_sp = 8;
}

// For mov and lea.
void Assign(int to, int from, int32_t added, StackEffect& effect) {
  if (to == kRbp && from == kRsp) effect.fp_from_sp = added;
  if (to != kRsp) return;
  if (from != kRsp) effect.sp = from == kRbp ? StackEffect::kFromOther : StackEffect::kUnknown;
  effect.added_to_sp = added;
}

void DescribeArithmetic(const Decoded& decoded, StackEffect& effect) {
  const int opcode = decoded.opcode;
  if (opcode == 0x89 && decoded.mode == 3) Assign(decoded.base, decoded.reg, 0, effect);
  if (opcode == 0x8b) Assign(decoded.reg, decoded.mode == 3 ? decoded.base : -1, 0, effect);
  if (opcode == 0x8d) Assign(decoded.reg, decoded.base, decoded.displacement, effect);
  if (!decoded.HasRegister(kRsp)) return;
  constexpr int kAdd = 0, kAnd = 4, kSubtract = 5;
  const bool has_constant = opcode == 0x81 || opcode == 0x83;
  if (has_constant && decoded.reg == kAdd) effect.added_to_sp = decoded.immediate;
  if (has_constant && decoded.reg == kSubtract) effect.added_to_sp = -decoded.immediate;
  if ((has_constant && decoded.reg == kAnd) || opcode == 0x01 || opcode == 0x29)
    effect.sp = StackEffect::kUnknown;
}

}  // namespace

bool FollowsSystemCall(std::span<const uint8_t> code, size_t at) {
  return at >= 2 && at <= code.size() && code[at - 2] == 0x0f && code[at - 1] == 0x05;
}

StackEffect EffectAt(std::span<const uint8_t> code, size_t at) {
  const std::optional<Decoded> decoded = CodeReader(code, at).Read();
  if (!decoded) return {};
  StackEffect effect{StackEffect::kGoesOn, decoded->next, decoded->next + decoded->immediate};
  const int opcode = decoded->opcode;
  const int indirect = opcode == 0xff ? decoded->reg % 8 : 0;
  const bool names_rbp = opcode % 8 == kRbp && decoded->rex % 2 == 0;
  if (opcode == 0xe8 || indirect == 2) {
    effect.flow = StackEffect::kCalls;
  } else if (opcode == 0xe9 || opcode == 0xeb) {
    effect.flow = StackEffect::kJumps;
  } else if (opcode >> 4 == 7 || opcode >> 4 == (kEscaped + 0x80) >> 4) {
    effect.flow = StackEffect::kBranches;
  } else if (opcode == 0xc3 || (indirect == 4 && decoded->is_from_rip)) {
    // A jump through an import is a call in tail position.
    effect.flow = StackEffect::kReturns;
    Pop(effect, &StackEffect::return_address_slot);
  } else if (indirect == 4) {
    effect.flow = StackEffect::kDeadEnd;
  } else if (opcode >> 3 == 0x50 >> 3 || opcode == 0x68 || opcode == 0x6a || indirect == 6) {
    if (opcode >> 3 == 0x50 >> 3 && names_rbp) effect.fp_slot = -8;
    effect.added_to_sp = -8;
  } else if (opcode >> 3 == 0x58 >> 3) {
    Pop(effect, names_rbp ? &StackEffect::fp_slot : nullptr);
  } else if (opcode == 0xc9) {  // leave
    effect.sp = StackEffect::kFromOther;
    Pop(effect, &StackEffect::fp_slot);
  } else if ((decoded->rex & 8) != 0) {
    DescribeArithmetic(*decoded, effect);
  }
  return effect;
}

}  // namespace seep
