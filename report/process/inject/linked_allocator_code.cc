#include "report/process/inject/linked_allocator_code.h"

#include <algorithm>
#include <array>
#include <string_view>

namespace seep {
namespace {

// The outermost function of any call into jemalloc, tcmalloc or mimalloc has one of these in its
// name, also after a jump in place of a call.
constexpr auto kPartsOfNames = std::to_array<std::string_view>(
    {"alloc", "free", "memalign", "mallctl", "je_", "mi_", "tc_", "_Zn", "_Zd", "_new", "strdup",
     "strndup", "TCMalloc", "background_thread"});

bool IsMark(std::string_view name) {
  return name.ends_with("malloc_message") || name == "tc_version" ||
         name == "TCMallocInternalMalloc" || name == "mi_option_get";
}

// Calls visit(name, address, symbol) for all that the module defines.
template <typename Visit>
void ForEachDefinition(Dwfl_Module* module, Visit visit) {
  const int count = dwfl_module_getsymtab(module);
  for (int index = 1; index < count; ++index) {
    GElf_Sym symbol{};
    GElf_Addr address = 0;
    GElf_Word section = SHN_UNDEF;
    const char* name =
        dwfl_module_getsym_info(module, index, &symbol, &address, &section, nullptr, nullptr);
    if (name != nullptr && section != SHN_UNDEF) visit(std::string_view(name), address, symbol);
  }
}

}  // namespace

LinkedAllocatorCode::LinkedAllocatorCode(Dwfl_Module* program) {
  ForEachDefinition(program, [this](std::string_view name, uint64_t, const GElf_Sym& symbol) {
    defines_malloc_ |=
        name.substr(0, name.find('@')) == "malloc" && GELF_ST_BIND(symbol.st_info) != STB_LOCAL;
    is_known_ |= IsMark(name);
  });
  if (!is_known_) return;
  ForEachDefinition(program, [this](std::string_view name, uint64_t address,
                                    const GElf_Sym& symbol) {
    const auto is_in_name = [name](std::string_view part) {
      return name.find(part) != std::string_view::npos;
    };
    if (GELF_ST_TYPE(symbol.st_info) == STT_FUNC && std::ranges::none_of(kPartsOfNames, is_in_name))
      starts_of_others_by_end_[address + symbol.st_size] = address;
  });
}

bool LinkedAllocatorCode::MayHold(uint64_t pc) const {
  const auto other = starts_of_others_by_end_.upper_bound(pc);
  return is_known_ && (other == starts_of_others_by_end_.end() || other->second > pc);
}

}  // namespace seep
