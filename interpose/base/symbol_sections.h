// Finds the symbols in an ELF file. It takes no lock and does not allocate.
#pragma once

#include <elf.h>

#include <cstddef>
#include <cstdint>
#include <optional>

namespace seep {

struct SymbolSections {
  Elf64_Shdr symbols;
  Elf64_Shdr strings;
};

// The first bytes of a file that are enough to hold its build id.
inline constexpr size_t kElfHeadBytes = 2048;

// Finds the full symbol table, or else the exported one.
std::optional<SymbolSections> FindSymbolSections(int descriptor);

}  // namespace seep
