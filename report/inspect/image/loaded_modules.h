// The program and the libraries in an image, and the names of their variables.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "report/inspect/image/memory_image.h"
#include "report/symbolize/symbolizer.h"

namespace seep {

struct LoadedModule : AddressRange {
  std::string path;
  std::string name;  // of its file
  uint64_t bias = 0;
  std::string build_id;
  std::vector<AddressRange> data;  // its writable segments
  bool has_file = false;           // the same build is at hand
};

class LoadedModules {
 public:
  LoadedModules(const MemoryImage& image, SearchPaths paths);

  const std::vector<LoadedModule>& all() const { return modules_; }
  const LoadedModule* At(uint64_t address) const;
  const LoadedModule* Named(std::string_view name_start) const;

  // Returns the demangled name of the variable that holds the address, or an empty string.
  std::string VariableAt(uint64_t address);
  // Returns the address of a variable, or 0.
  uint64_t AddressOf(const LoadedModule& module, std::string_view variable);

 private:
  void Add(const Region& first);
  ModuleSymbols& SymbolsOf(const LoadedModule& module);

  const MemoryImage& image_;
  SearchPaths paths_;
  std::vector<LoadedModule> modules_;  // in order, and apart
  std::map<const LoadedModule*, std::shared_ptr<ModuleSymbols>> symbols_;
};

}  // namespace seep
