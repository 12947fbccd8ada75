// Names the kernel's functions from /proc/kallsyms. It is for the worker's thread.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace seep {

class KernelSymbols {
 public:
  // Returns an empty name if the kernel hides its addresses. The first call reads the whole table.
  std::string_view NameAt(uint64_t address);

 private:
  struct Symbol {
    int32_t offset;  // from `base_`; the kernel and its modules lie within 2 GiB
    uint32_t name;
  };
  struct Table {
    std::array<Symbol, 1 << 18> symbols;
    std::array<char, 6 << 20> names;
  };

  void Read();
  void Add(std::string_view line);

  bool is_read_ = false;
  Table* table_ = nullptr;
  uint64_t base_ = 0;
  size_t count_ = 0;
  size_t name_bytes_ = 0;
};

}  // namespace seep
