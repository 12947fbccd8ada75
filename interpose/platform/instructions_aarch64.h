// Tells the few kinds of AArch64 instruction apart that seep cares about. The encodings are those
// of the Arm Architecture Reference Manual, chapter C4.
#pragma once

#include <cstdint>
#include <optional>

namespace seep::aarch64 {

inline constexpr unsigned kFp = 29;
inline constexpr unsigned kLink = 30;
inline constexpr unsigned kSp = 31;  // or the zero register, by the instruction
inline constexpr uintptr_t kInstructionBytes = 4;

inline constexpr uint32_t kNop = 0xd503201f;
inline constexpr uint32_t kSystemCall = 0xd4000001;
// These sign the link register with the first or the second key, and check that signature.
inline constexpr uint32_t kSignA = 0xd503233f;
inline constexpr uint32_t kSignB = 0xd503237f;
inline constexpr uint32_t kAuthenticateA = 0xd50323bf;
inline constexpr uint32_t kAuthenticateB = 0xd50323ff;

// A load or a store of one or two registers, relative to the stack pointer.
struct StackAccess {
  static constexpr unsigned kNone = 32;

  bool is_load = false;
  unsigned first = kNone;  // kNone unless it is a general register of 64 bits
  unsigned second = kNone;
  int32_t offset = 0;  // from the stack pointer as it was before
  int32_t sp_change = 0;
};

struct Word {
  uint32_t bits;

  bool Is(uint32_t mask, uint32_t value) const { return (bits & mask) == value; }
  uint32_t Field(int lowest, int width) const { return bits >> lowest & ((1U << width) - 1); }
  int32_t SignedField(int lowest, int width) const {
    return static_cast<int32_t>(bits << (32 - lowest - width)) >> (32 - width);
  }
  unsigned destination() const { return Field(0, 5); }
  unsigned source() const { return Field(5, 5); }

  bool IsJump() const { return Is(0xfc000000, 0x14000000); }
  bool IsDirectCall() const { return Is(0xfc000000, 0x94000000); }
  bool IsCall() const { return IsDirectCall() || Is(0xfeff0000, 0xd63f0000); }
  bool IsIndirectJump() const { return Is(0xfeff0000, 0xd61f0000); }
  bool IsReturn() const { return Is(0xffff0000, 0xd65f0000); }
  bool IsTrap() const { return Is(0xffe00000, 0xd4200000) || Is(0xffff0000, 0); }
  bool IsLandingPad() const { return Is(0xffffff3f, 0xd503241f); }
  bool IsBitTest() const { return Is(0x7e000000, 0x36000000); }
  bool IsConditional() const {
    return Is(0xff000000, 0x54000000) || Is(0x7e000000, 0x34000000) || IsBitTest();
  }
  // Returns the bytes from a direct jump, call or conditional branch to its target.
  int32_t Distance() const {
    return 4 * (!IsConditional() ? SignedField(0, 26) : SignedField(5, IsBitTest() ? 14 : 19));
  }

  // Returns the constant that it adds to source() for destination(), if that is what it does.
  std::optional<int32_t> AddedConstant() const {
    if (!Is(0xbf800000, 0x91000000)) return std::nullopt;
    const auto amount = static_cast<int32_t>(Field(10, 12) << 12 * Field(22, 1));
    return Field(30, 1) != 0 ? -amount : amount;
  }

  std::optional<StackAccess> AccessToStack() const {
    if (source() != kSp) return std::nullopt;
    const bool is_vector = Field(26, 1) != 0;
    StackAccess access{.is_load = Field(22, 1) != 0};
    bool is_before = true;
    bool writes_back = false;
    if (Is(0x3a000000, 0x28000000)) {
      const int scale = is_vector ? 4 << Field(30, 2) : 4 << Field(31, 1);
      access.offset = SignedField(15, 7) * scale;
      writes_back = Field(23, 1) != 0;
      is_before = Field(23, 2) != 1;
      if (!is_vector && scale == 8) {
        access.first = destination();
        access.second = Field(10, 5);
      }
    } else if (Is(0x3b200000, 0x38000000)) {
      access.offset = SignedField(12, 9);
      writes_back = Field(10, 1) != 0;
      is_before = Field(10, 2) != 1;
      if (Is(0xff800000, 0xf8000000)) access.first = destination();
    } else if (Is(0xff800000, 0xf9000000)) {
      access.offset = static_cast<int32_t>(8 * Field(10, 12));
      access.first = destination();
    } else {
      return std::nullopt;
    }
    access.sp_change = writes_back ? access.offset : 0;
    if (!is_before) access.offset = 0;
    return access;
  }
};

}  // namespace seep::aarch64
