// The ranges that were unmapped lately, for a source that keeps addresses from earlier. It is off
// until it has room, and is used under the tables' lock.
#pragma once

#include <array>
#include <cstdint>

#include "interpose/base/system.h"

namespace seep {

class UnmapLog {
 public:
  struct Unmap {
    uintptr_t start;
    uintptr_t end;
    uint64_t nanos;  // real time
  };
  struct Page {
    size_t count;
    std::array<Unmap, 1024> unmaps;
  };

  void Add(uintptr_t start, uintptr_t end) {
    if (page_ != nullptr && page_->count < page_->unmaps.size())
      page_->unmaps[page_->count++] = {start, end, MonotonicNanos()};
  }

  // From now on it writes to this page, which it empties.
  void TurnTo(Page& page) {
    page.count = 0;
    page_ = &page;
  }

 private:
  Page* page_ = nullptr;
};

}  // namespace seep
