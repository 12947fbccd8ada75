// Keeps the tool from taking the last memory of a machine or a container that is nearly full, where
// the OOM killer would then end the very process that the user is trying to save.
#pragma once

#include <sys/resource.h>

#include <cstdint>

namespace seep {

// Within its scope, allocating throws std::bad_alloc once half of what was available has been
// taken.
class MemoryBudget {
 public:
  MemoryBudget();
  MemoryBudget(const MemoryBudget&) = delete;
  MemoryBudget& operator=(const MemoryBudget&) = delete;
  ~MemoryBudget();

  uint64_t bytes() const { return bytes_; }

 private:
  rlimit earlier_{};
  uint64_t bytes_;
};

}  // namespace seep
