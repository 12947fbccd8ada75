// Looks up the symbols of one module, for one thread at a time. A library's are those that it
// exports. The program's also come from its full symbol table, or from its debug file.
#pragma once

#include <link.h>

#include <cstdint>
#include <span>
#include <string_view>

#include "interpose/base/dynamic_section.h"
#include "interpose/base/fixed_string.h"

namespace seep {

class ModuleSymbols {
 public:
  using Prefix = FixedString<32>;

  explicit ModuleSymbols(const dl_phdr_info& module);
  ModuleSymbols(const ModuleSymbols&) = delete;
  ModuleSymbols& operator=(const ModuleSymbols&) = delete;
  ~ModuleSymbols();

  // Returns the address of what the module defines under this name, or 0.
  uintptr_t Find(std::string_view prefix, std::string_view name) const;

  // jemalloc's names may have any prefix. It is empty if there is no jemalloc.
  std::string_view jemalloc_prefix() const { return jemalloc_prefix_.view(); }
  const DynamicSection& exports() const { return exports_; }

 private:
  struct Entry {
    uint64_t hash;
    uintptr_t address;
  };

  void Index(std::span<const ElfW(Sym)> symbols, std::string_view strings);

  DynamicSection exports_;
  uintptr_t bias_;
  Entry* entries_ = nullptr;
  size_t count_ = 0;
  size_t mapped_bytes_ = 0;
  Prefix jemalloc_prefix_;
};

}  // namespace seep
