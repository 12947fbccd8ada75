// Reads the tables in which HotSpot describes its own structures and flags to debuggers.
#pragma once

#include <map>
#include <string>

#include "report/inspect/image/loaded_modules.h"
#include "report/inspect/image/readers.h"

namespace seep {

class VmTables {
 public:
  // They are empty if the library has none, or its file is not at hand.
  VmTables(LoadedModules& modules, const LoadedModule& library, RandomReader& memory);

  // Returns the offset of a field, or the address of a static one, by the first of its names that
  // this release has. The names read as "Klass::_name". Returns 0 if it has none of them.
  uint64_t Field(std::initializer_list<std::string_view> names) const;
  uint64_t Field(std::string_view name) const { return Field({name}); }
  bool Has(std::string_view name) const { return fields_.contains(name); }
  uint64_t SizeOf(std::string_view type) const;
  // Returns the address of a flag's value, or 0.
  uint64_t Flag(std::string_view name) const;
  bool IsOn(std::string_view flag) const { return memory_.Get<uint8_t>(Flag(flag)) != 0; }

 private:
  using Table = std::map<std::string, uint64_t, std::less<>>;

  void ReadFlags();

  RandomReader& memory_;
  Table fields_;
  Table sizes_;
  Table flags_;
};

}  // namespace seep
