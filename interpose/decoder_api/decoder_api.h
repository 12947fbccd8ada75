// What libseep_decoder.so offers libseep.so: the little that a detour needs to know of an
// instruction. The decoder is large, so it is a library of its own and is loaded only briefly.
#pragma once

#include <cstdint>

namespace seep {

struct Instruction {
  enum class Kind : uint8_t {
    kOther,      // it goes on to the next instruction, and may do anything else
    kPlain,      // it changes nothing but the flags and the registers in `written`
    kPadding,    // a no-op, or a breakpoint
    kPush,       // of the one register in `written`
    kGrowStack,  // by `operand` bytes
    kJump,       // these three go to the address in `operand`
    kBranch,
    kCall,
    kLeave,      // a return, an indirect jump or a trap
    kImmovable,  // any other that changes the flow of control
  };

  uintptr_t address = 0;
  uintptr_t operand = 0;
  uint32_t written = 0;  // a bit for each general register, by its number in machine code
  uint32_t read = 0;     // the same for those that a kPlain one may read
  uint8_t size = 0;
  // The offset of a displacement from the instruction's own address, or 0 if it has none.
  uint8_t displacement_at = 0;
  Kind kind = Kind::kOther;

  uintptr_t end() const { return address + size; }
  bool HasTarget() const {
    return kind == Kind::kJump || kind == Kind::kBranch || kind == Kind::kCall;
  }
};

// Decodes the instruction at `address`, which must end by `limit`. It calls malloc, and is for one
// thread at a time. A `limit` of 0 frees what it has allocated, since musl never unloads a library.
using DecodeFunction = bool (*)(uintptr_t address, uintptr_t limit, Instruction& decoded);
inline constexpr const char* kDecodeSymbol = "seep_decode";

}  // namespace seep
