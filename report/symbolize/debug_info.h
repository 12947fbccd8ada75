// Finds the lines and the inlined functions of addresses in DWARF.
//
// libdw's own look-ups search a whole unit for each address, and miss the units that .debug_aranges
// leaves out, as Clang's are. So units and functions are indexed here, each when it is first
// needed.
#pragma once

#include <elfutils/libdw.h>

#include <string>
#include <unordered_map>
#include <vector>

#include "report/model/profile.h"
#include "report/model/range_index.h"

namespace seep {

class DebugInfo {
 public:
  explicit DebugInfo(Dwarf* dwarf);

  // Returns the positions of the address, with the innermost inlined function first, or none if
  // nothing covers it. Code that was written in assembly has a line but no function.
  std::vector<SourcePosition> Resolve(uint64_t address);

  bool lacks_split_units() const { return lacks_split_units_; }

 private:
  const RangeIndex<Dwarf_Die>& FunctionsOf(Dwarf_Die unit);
  void IndexChildren(Dwarf_Die parent, RangeIndex<Dwarf_Die>& functions);
  std::string NameOf(Dwarf_Die entry, int depth = 0);

  bool lacks_split_units_ = false;
  RangeIndex<Dwarf_Die> units_;
  // Both maps are keyed by Dwarf_Die::addr.
  std::unordered_map<void*, RangeIndex<Dwarf_Die>> functions_by_unit_;
  std::unordered_map<void*, Dwarf_Die> enclosing_scopes_;
};

}  // namespace seep
