// Reads the dynamic sections of loaded modules. Unlike dlsym this never allocates and leaves
// dlerror alone, so it works inside the first malloc of the process.
#pragma once

#include <link.h>

#include <cstdint>
#include <span>
#include <string_view>
#include <utility>

namespace seep {

class DynamicSection {
 public:
  explicit DynamicSection(const dl_phdr_info& module);

  // Returns the default version of a symbol that this module defines, or null.
  void* FindDefinition(std::string_view name) const;
  const ElfW(Sym) * FindSymbol(std::string_view name) const;

  // Returns the few symbols that are not hashed. A library's undefined symbols are among them.
  std::span<const ElfW(Sym)> UnhashedSymbols() const;
  std::span<const ElfW(Rela)> data_relocations() const { return data_relocations_; }
  std::span<const ElfW(Rela)> call_relocations() const { return call_relocations_; }
  const ElfW(Sym) & symbol(size_t index) const { return symbols_[index]; }
  const char* NameOf(const ElfW(Sym) & symbol) const { return strings_ + symbol.st_name; }

 private:
  bool Defines(uint32_t index, std::string_view name) const;
  uint32_t FindInGnuHash(std::string_view name) const;
  uint32_t FindInSysvHash(std::string_view name) const;

  uintptr_t bias_;
  const ElfW(Sym) * symbols_ = nullptr;
  const char* strings_ = nullptr;
  const uint16_t* versions_ = nullptr;
  const uint32_t* gnu_hash_ = nullptr;
  const uint32_t* sysv_hash_ = nullptr;
  std::span<const ElfW(Rela)> data_relocations_;
  std::span<const ElfW(Rela)> call_relocations_;
};

bool ModuleContains(const dl_phdr_info& module, const void* address);

// Visits the loaded modules in load order until `visit` returns true. Only the program has an empty
// name. No module is unloaded meanwhile: glibc holds its list's lock, and musl never unloads any.
template <typename Visit>
void ForEachModule(Visit visit) {
  struct Walk {
    Visit& visit;
    bool is_first = true;
  } walk{visit};
  dl_iterate_phdr(
      [](dl_phdr_info* module, size_t, void* context) {
        Walk& walk = *static_cast<Walk*>(context);
        dl_phdr_info named = *module;
        if (named.dlpi_name[0] == '\0') named.dlpi_name = "linux-vdso.so.1";
        if (std::exchange(walk.is_first, false)) named.dlpi_name = "";
        return static_cast<int>(walk.visit(named));
      },
      &walk);
}

// Returns the first definition in load order outside the calling module, or null.
void* FindForeignDefinition(std::string_view name);

// Returns what dlsym(RTLD_NEXT) would. If no later module has a definition, returns an earlier
// one's.
void* FindFollowingDefinition(std::string_view name);

}  // namespace seep
