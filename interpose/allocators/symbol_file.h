// The fullest table of symbols that there is for a loaded module: its own, that of its debug file,
// or else its exports. The file is mapped until the end of the scope.
#pragma once

#include <link.h>

#include <cstdint>
#include <span>
#include <string_view>

namespace seep {

class SymbolFile {
 public:
  explicit SymbolFile(const dl_phdr_info& module);
  SymbolFile(const SymbolFile&) = delete;
  SymbolFile& operator=(const SymbolFile&) = delete;
  ~SymbolFile();

  // They are empty if no file could be read.
  std::span<const ElfW(Sym)> symbols() const { return symbols_; }
  std::string_view strings() const { return strings_; }

 private:
  bool Map(const char* path, std::string_view build_id, bool needs_full_table);

  uintptr_t start_ = 0;
  size_t size_ = 0;
  std::span<const ElfW(Sym)> symbols_;
  std::string_view strings_;
};

}  // namespace seep
