#include "interpose/pool_hooks/function_names.h"

#include "interpose/allocators/symbol_file.h"
#include "interpose/format/text.h"

namespace seep {
namespace {

bool TakePrefix(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

// Takes a length and that many letters off the front.
std::string_view TakeSourceName(std::string_view& symbol) {
  std::string_view digits = First(symbol, symbol.find_first_not_of("0123456789"));
  symbol.remove_prefix(digits.size());
  const std::string_view word = First(symbol, TakeNumber(digits));
  symbol.remove_prefix(word.size());
  return word;
}

}  // namespace

bool IsSymbolOf(std::string_view symbol, std::string_view name) {
  symbol = First(symbol, symbol.find('.'));
  if (symbol == name) return true;
  if (!TakePrefix(symbol, "_Z")) return false;
  const bool is_nested = TakePrefix(symbol, "N");
  TakePrefix(symbol, "K");
  while (!name.empty()) {
    TakePrefix(symbol, "12_GLOBAL__N_1");
    TakePrefix(symbol, "L");  // static
    const std::string_view word = TakeUntil(name, ':');
    TakePrefix(name, ":");
    if (word == "std" && TakePrefix(symbol, "St")) continue;
    const bool matches =
        word.starts_with('~') ? TakePrefix(symbol, "D2") : TakeSourceName(symbol) == word;
    if (!matches || (!is_nested && !name.empty())) return false;
  }
  return !is_nested || symbol.starts_with('E');
}

FoundFunction FindFunction(const SymbolFile& file, uintptr_t bias, std::string_view name) {
  FoundFunction found;
  for (const ElfW(Sym) & symbol : file.symbols()) {
    if (symbol.st_shndx == SHN_UNDEF || ELF64_ST_TYPE(symbol.st_info) != STT_FUNC) continue;
    std::string_view text = From(file.strings(), symbol.st_name);
    text = First(text, text.find('\0'));
    if (text == name && text.find('.') != std::string_view::npos) return {bias + symbol.st_value};
    // A cold part is reached only from its own function.
    if (!IsSymbolOf(text, name) || text.find(".cold") != std::string_view::npos) continue;
    const uintptr_t address = bias + symbol.st_value;
    found.is_ambiguous |= text.find('.') != std::string_view::npos ||
                          (found.address != 0 && found.address != address);
    found.address = address;
  }
  return found;
}

}  // namespace seep
