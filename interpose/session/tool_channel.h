// Reads what the tool asks of a running recording; format/control.h says how it asks. Only the
// worker uses it.
#pragma once

#include <cstdint>

#include "interpose/base/system.h"

namespace seep {

class ToolChannel {
 public:
  // Returns whether an attached recording should end: the tool says so, has gone, or never came.
  bool ShouldDetach(int recording, uint32_t replacements);

  // Returns the number of a request that has not been answered, or 0 if there is none.
  int64_t NewRequest(int recording);

 private:
  bool has_seen_tool_ = false;
  uint32_t replacements_ = 0;
  uint64_t since_ = MonotonicNanos();
  int64_t answered_ = 0;
};

}  // namespace seep
