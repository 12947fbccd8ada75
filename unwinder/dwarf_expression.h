// Evaluates the expressions in .eh_frame (DWARF 5, section 2.5). Any thread may call it; it takes
// no lock, does not allocate and never faults.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "unwinder/eh_frame.h"
#include "unwinder/platform/registers.h"
#include "unwinder/stack_memory.h"

namespace seep {

// The registers of one frame, by DWARF's numbers. Some may be unknown.
class RegisterFile {
 public:
  std::optional<uintptr_t> Get(uint64_t number) const {
    if (number >= kRegisterCount || (known_ >> number & 1) == 0) return std::nullopt;
    return values_[number];
  }
  void Set(unsigned number, std::optional<uintptr_t> value) {
    values_[number] = value.value_or(0);
    known_ = (known_ & ~(uint64_t{1} << number)) | (value ? uint64_t{1} << number : 0);
  }

 private:
  std::array<uintptr_t, kRegisterCount> values_{};
  uint64_t known_ = 0;
};

// `first` is on the stack as it starts. Gives nothing if the expression needs an unknown register
// or unreadable memory, or might loop.
std::optional<uintptr_t> Evaluate(DwarfReader code, const RegisterFile& registers,
                                  StackMemory& memory, std::optional<uintptr_t> first);

}  // namespace seep
