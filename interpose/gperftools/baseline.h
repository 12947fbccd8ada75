// What each series had allocated when a profile began. The caller has access to the books.
#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>

#include "interpose/base/arena.h"
#include "interpose/core/books.h"

namespace seep::gperftools {

struct Counts {
  uint64_t bytes;
  uint64_t blocks;  // in units of 1 / kBlockScale

  uint64_t WholeBlocks() const { return (blocks + format::kBlockScale / 2) / format::kBlockScale; }
};

class Baseline {
 public:
  [[nodiscard]] bool Take() {
    Drop();
    const uint32_t size = books::stacks.series().size();
    counts_ = static_cast<Counts*>(arena::Map(size * sizeof(Counts), arena::Need::kEssential));
    if (counts_ == nullptr) return false;
    for (; size_ < size; ++size_) {
      const Weight now = books::tally.Allocated(size_);
      counts_[size_] = {now.bytes, now.blocks};
    }
    return true;
  }

  void Drop() {
    arena::Unmap(std::exchange(counts_, nullptr), std::exchange(size_, 0) * sizeof(Counts));
  }

  Counts Since(uint32_t series) const {
    const Weight now = books::tally.Allocated(series);
    const Counts then = series < size_ ? counts_[series] : Counts{};
    return {now.bytes - then.bytes, now.blocks - then.blocks};
  }

 private:
  Counts* counts_ = nullptr;
  uint32_t size_ = 0;
};

}  // namespace seep::gperftools
