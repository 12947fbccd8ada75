#include "interpose/allocators/module_symbols.h"

#include <algorithm>

#include "interpose/allocators/symbol_file.h"
#include "interpose/base/arena.h"
#include "interpose/base/hash.h"

namespace seep {
namespace {

constexpr size_t kLongestName = 64;

// Most of a large program's names are mangled, and of those only the operators' matter.
bool MayMatter(std::string_view name) {
  return !name.starts_with("_Z") || name.starts_with("_Zn") || name.starts_with("_Zd");
}

}  // namespace

ModuleSymbols::ModuleSymbols(const dl_phdr_info& module)
    : exports_(module), bias_(module.dlpi_addr) {
  if (module.dlpi_name[0] != '\0') return;
  const SymbolFile file(module);
  Index(file.symbols(), file.strings());
}

ModuleSymbols::~ModuleSymbols() {
  if (entries_ != nullptr) arena::UnmapSparse(entries_, mapped_bytes_);
}

void ModuleSymbols::Index(std::span<const ElfW(Sym)> symbols, std::string_view strings) {
  if (symbols.empty()) return;
  mapped_bytes_ = symbols.size() * sizeof(Entry);
  entries_ = static_cast<Entry*>(arena::MapSparse(mapped_bytes_));
  if (entries_ == nullptr) return;
  for (const ElfW(Sym) & symbol : symbols) {
    const int type = ELF64_ST_TYPE(symbol.st_info);
    if (symbol.st_shndx == SHN_UNDEF || (type != STT_FUNC && type != STT_OBJECT)) continue;
    std::string_view name = First(From(strings, symbol.st_name), kLongestName);
    if (!MayMatter(name)) continue;
    name = First(name, name.find('\0'));
    entries_[count_++] = {MixBytes(0, name), bias_ + symbol.st_value};

    // This variable is public, so it has the functions' prefix, and every build keeps it.
    constexpr std::string_view kMark = "malloc_message";
    if (type == STT_OBJECT && name.ends_with(kMark))
      jemalloc_prefix_.Clear().Append(First(name, name.size() - kMark.size()));
  }
}

uintptr_t ModuleSymbols::Find(std::string_view prefix, std::string_view name) const {
  const auto whole = FixedString<2 * kLongestName>(prefix).Append(name);
  if (void* exported = exports_.FindDefinition(whole.view()))
    return reinterpret_cast<uintptr_t>(exported);
  // Global symbols come last in a table, and outrank a local one of the same name.
  const uint64_t hash = MixBytes(0, whole.view());
  for (size_t index = count_; index-- > 0;) {
    if (entries_[index].hash == hash) return entries_[index].address;
  }
  return 0;
}

}  // namespace seep
