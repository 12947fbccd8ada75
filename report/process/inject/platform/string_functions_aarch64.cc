#include "interpose/platform/cpu.h"
#include "interpose/platform/instructions_aarch64.h"
#include "report/process/inject/platform/string_functions.h"

namespace seep {

// Only memcpy and its kin move pairs of whole vectors or zero cache lines, and call nothing.
bool IsInStringFunction(const RemoteMemory& memory, const Registers& registers,
                        uint64_t caller_pc) {
  aarch64::Word word{};
  return memory.Read(registers.cpu.pc, word) &&
         StripSignature(registers.cpu.regs[aarch64::kLink]) == caller_pc + 1 &&
         ((word.Is(0xfe000000, 0xac000000) && word.source() != aarch64::kSp) ||
          word.Is(0xffffffe0, 0xd50b7420));
}

}  // namespace seep
