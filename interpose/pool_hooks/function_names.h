// Finds a function by the name that it has in the source, with no demangler.
#pragma once

#include <link.h>

#include <cstdint>
#include <string_view>

namespace seep {

// Returns whether a symbol is the function "take", or "shop::Arena::take", by the Itanium ABI. A
// function of a template has to be named by its symbol. The suffixes of copies are not looked at.
bool IsSymbolOf(std::string_view symbol, std::string_view name);

struct FoundFunction {
  uintptr_t address = 0;
  // There are overloads, or the compiler has made a copy that has other arguments.
  bool is_ambiguous = false;
};

class SymbolFile;
FoundFunction FindFunction(const SymbolFile& file, uintptr_t bias, std::string_view name);

}  // namespace seep
