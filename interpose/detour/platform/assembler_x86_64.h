// Writes the few instructions that a stub needs. The encodings are those of Intel's manual,
// volume 2.
#pragma once

#include <cstdint>
#include <cstring>
#include <initializer_list>

#include "interpose/base/system.h"
#include "interpose/decoder_api/decoder_api.h"

namespace seep {

class Assembler {
 public:
  enum Condition : uint8_t { kBelow = 0x2, kBelowOrEqual = 0x6 };

  Assembler(uintptr_t start, size_t bytes) : at_(start), end_(start + bytes) {}

  uintptr_t here() const { return at_; }
  // It fails if the code does not fit, or an address is out of reach.
  bool ok() const { return ok_; }

  void Bytes(std::initializer_list<uint8_t> bytes) { Copy(bytes.begin(), bytes.size()); }
  void Word32(int64_t value) {
    ok_ &= value == static_cast<int32_t>(value);
    Copy(&value, sizeof(int32_t));
  }
  void Address(const void* address) { Copy(static_cast<const void*>(&address), sizeof address); }

  void Jump(uintptr_t target) {
    Bytes({0xe9});
    Relative(target);
  }
  void JumpIf(uint8_t condition, uintptr_t target) {
    Bytes({0x0f, static_cast<uint8_t>(0x80 | condition)});
    Relative(target);
  }

  // Writes an instruction that does here what this one does where it is.
  void Move(const Instruction& instruction) {
    if (instruction.kind == Instruction::Kind::kJump) return Jump(instruction.operand);
    if (instruction.kind == Instruction::Kind::kCall) {
      // It returns into the function itself, so that stacks and exceptions find that frame.
      Bytes({0x68});  // push low half
      Word32(static_cast<int32_t>(instruction.end()));
      Bytes({0xc7, 0x44, 0x24, 0x04});  // mov [rsp + 4], high half
      Word32(static_cast<int32_t>(instruction.end() >> 32));
      return Jump(instruction.operand);
    }
    if (instruction.kind == Instruction::Kind::kBranch) {
      const size_t operand_bytes = instruction.size < 6 ? 1 : 4;
      return JumpIf(Load<uint8_t>(instruction.end() - operand_bytes - 1) & 0xf,
                    instruction.operand);
    }
    const auto* bytes = reinterpret_cast<const uint8_t*>(instruction.address);
    const size_t at = instruction.displacement_at;
    if (at == 0) return Copy(bytes, instruction.size);
    const auto moved_by = static_cast<int64_t>(at_ - instruction.address);
    Copy(bytes, at);
    Word32(Load<int32_t>(instruction.address + at) - moved_by);
    Copy(bytes + at + sizeof(int32_t), instruction.size - at - sizeof(int32_t));
  }

 private:
  void Relative(uintptr_t target) { Word32(static_cast<int64_t>(target - at_ - sizeof(int32_t))); }
  void Copy(const void* bytes, size_t size) {
    ok_ &= size <= end_ - at_;
    if (!ok_) return;
    std::memcpy(reinterpret_cast<void*>(at_), bytes, size);
    at_ += size;
  }

  uintptr_t at_;
  uintptr_t end_;
  bool ok_ = true;
};

}  // namespace seep
