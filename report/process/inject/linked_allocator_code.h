// Tells by a program's symbols whether it has an allocator linked in, and which of its functions
// are surely not the allocator's. It errs on the side of the allocator.
#pragma once

#include <elfutils/libdwfl.h>

#include <cstdint>
#include <map>

namespace seep {

class LinkedAllocatorCode {
 public:
  LinkedAllocatorCode() = default;
  explicit LinkedAllocatorCode(Dwfl_Module* program);

  bool defines_malloc() const { return defines_malloc_; }
  // Whether it is one whose calls seep can see.
  bool is_known() const { return is_known_; }
  bool MayHold(uint64_t pc) const;

 private:
  bool defines_malloc_ = false;
  bool is_known_ = false;
  std::map<uint64_t, uint64_t> starts_of_others_by_end_;
};

}  // namespace seep
