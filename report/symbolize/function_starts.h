// Where functions begin, by a module's unwind tables, which stripping leaves in place.
#pragma once

#include <elfutils/libdwfl.h>

#include <cstdint>
#include <optional>
#include <vector>

namespace seep {

class FunctionStarts {
 public:
  explicit FunctionStarts(Dwfl_Module* module);

  // Empty if no function is known to hold the address.
  std::optional<uint64_t> Find(uint64_t address) const;

 private:
  Dwfl_Module* module_;
  std::vector<uint64_t> starts_;  // in order
};

}  // namespace seep
