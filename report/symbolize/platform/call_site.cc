#include "report/symbolize/platform/call_site.h"

#include <elf.h>

#include <cstring>

#include "interpose/platform/instructions_aarch64.h"

namespace seep {

bool EndsInCall(std::span<const unsigned char> code, int elf_machine) {
  if (elf_machine != EM_X86_64) {
    aarch64::Word word{};
    if (code.size() >= sizeof word) std::memcpy(&word, code.last(sizeof word).data(), sizeof word);
    return word.IsCall();
  }
  constexpr size_t kDirectLength = 5;
  constexpr size_t kLongestIndirect = 7;
  if (code.size() >= kDirectLength && code.last(kDirectLength)[0] == 0xE8) return true;
  for (size_t length = 2; length <= kLongestIndirect && length <= code.size(); ++length) {
    const auto call = code.last(length);
    if (call[0] != 0xFF || (call[1] >> 3 & 7) != 2) continue;
    const int mode = call[1] >> 6;
    const bool has_index = mode != 3 && (call[1] & 7) == 4;
    const bool has_no_base = mode == 0 && (call[has_index && length > 2 ? 2 : 1] & 7) == 5;
    const size_t displacement = mode == 1 ? 1 : mode == 2 || has_no_base ? 4 : 0;
    if (length == (has_index ? 3 : 2) + displacement) return true;
  }
  return false;
}

}  // namespace seep
