// What each series had counted when a profile began. The caller holds the tables' lock.
#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>

#include "interpose/base/arena.h"
#include "interpose/collect/tables.h"

namespace seep::gperftools {

struct Counts {
  uint64_t bytes;
  uint64_t blocks;  // in units of 1 / kBlockScale

  uint64_t WholeBlocks() const { return (blocks + format::kBlockScale / 2) / format::kBlockScale; }
};

class Baseline {
 public:
  [[nodiscard]] bool Take(const Tables& tables) {
    Drop();
    const uint32_t size = tables.stacks.series().size();
    counts_ = static_cast<Counts*>(arena::Map(size * sizeof(Counts), arena::Priority::kEssential));
    if (counts_ == nullptr) return false;
    for (; size_ < size; ++size_) {
      const Weight now = tables.totals.Allocated(size_);
      counts_[size_] = {now.amount, now.count};
    }
    return true;
  }

  void Drop() {
    arena::Unmap(std::exchange(counts_, nullptr), std::exchange(size_, 0) * sizeof(Counts));
  }

  Counts Since(const Tables& tables, uint32_t series) const {
    const Weight now = tables.totals.Allocated(series);
    const Counts then = series < size_ ? counts_[series] : Counts{};
    return {now.amount - then.bytes, now.count - then.blocks};
  }

 private:
  Counts* counts_ = nullptr;
  uint32_t size_ = 0;
};

}  // namespace seep::gperftools
