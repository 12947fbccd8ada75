#include "report/process/inject/platform/string_functions.h"

namespace seep {

// Only memcpy and its kin use wide vectors or string instructions and have no frame of their own.
bool IsInStringFunction(const RemoteMemory& memory, const Registers& registers,
                        uint64_t caller_pc) {
  constexpr uint8_t kVex2 = 0xc5, kVex3 = 0xc4, kEvex = 0x62, kIsWide = 4;
  constexpr uint8_t kRepeat = 0xf3, kMoveByte = 0xa4, kStoreByte = 0xaa;
  std::array<uint8_t, 3> code{};
  uint64_t top = 0;
  return memory.Read(registers.rip, code) && memory.Read(registers.rsp, top) &&
         top == caller_pc + 1 &&
         (code[0] == kEvex || (code[0] == kVex2 && (code[1] & kIsWide) != 0) ||
          (code[0] == kVex3 && (code[2] & kIsWide) != 0) ||
          (code[0] == kRepeat && (code[1] == kMoveByte || code[1] == kStoreByte)));
}

}  // namespace seep
