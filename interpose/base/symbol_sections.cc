#include "interpose/base/symbol_sections.h"

#include <cstring>

#include "interpose/base/system.h"

namespace seep {

std::optional<SymbolSections> FindSymbolSections(int descriptor) {
  Elf64_Ehdr header{};
  if (!ReadAt(descriptor, &header, sizeof header, 0) ||
      std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_ident[EI_CLASS] != ELFCLASS64) {
    return std::nullopt;
  }
  const auto read_section = [&](uint64_t index, Elf64_Shdr& section) {
    return ReadAt(descriptor, &section, sizeof section, header.e_shoff + index * sizeof section);
  };
  SymbolSections sections{};
  Elf64_Shdr section{};
  for (uint64_t index = 0; index < header.e_shnum && read_section(index, section); ++index) {
    if (section.sh_type == SHT_SYMTAB || section.sh_type == SHT_DYNSYM) sections.symbols = section;
    if (section.sh_type == SHT_SYMTAB) break;
  }
  const bool is_usable =
      sections.symbols.sh_size > 0 && read_section(sections.symbols.sh_link, sections.strings);
  return is_usable ? std::optional(sections) : std::nullopt;
}

}  // namespace seep
