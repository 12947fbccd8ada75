// Finds where functions begin from a module's unwind tables, which stripping leaves in place.
#pragma once

#include <elfutils/libdwfl.h>

#include <cstdint>
#include <optional>
#include <vector>

namespace seep {

class FunctionStarts {
 public:
  explicit FunctionStarts(Dwfl_Module* module);

  // Returns the start of the function that holds the address, if one is known to.
  std::optional<uint64_t> Find(uint64_t address) const;

 private:
  Dwfl_Module* module_;
  std::vector<uint64_t> starts_;  // in order
};

}  // namespace seep
