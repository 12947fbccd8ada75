// For each series, what is still live of each cohort, and how long what was freed had lived.
//
// Most samples are freed at once. Those leave nothing here: the shortest class of lifetimes is not
// kept, since a reader can derive it from the totals, and an empty cohort gives its cell back.
//
// Any thread may call Now() and has_overflowed(). The caller serialises the rest, which may take
// arena memory.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "interpose/base/append_only.h"
#include "interpose/collect/sampling_math.h"
#include "interpose/format/ages.h"

namespace seep {

class AgeTable {
 public:
  // With fewer AgingBytes() than this, no site can be a suspect.
  static constexpr uint64_t kLeastSuspectBytes = 192 << 10;

  // The bytes of one change, and its blocks in units of 1 / kBlockScale.
  struct Change {
    int64_t bytes = 0;
    int64_t blocks = 0;

    static Change Of(const Weight& weight, int sign = 1) {
      return {sign * static_cast<int64_t>(weight.amount),
              sign * static_cast<int64_t>(weight.count)};
    }
  };

  void Start(uint64_t nanos) { epoch_nanos_ = nanos; }
  // The child's cohorts begin at the fork. What it inherited is in none of them.
  void RestartAfterFork(uint64_t nanos);

  // The time of birth of what is allocated at that moment.
  uint32_t Now(uint64_t nanos) const;
  // The steps from the start of the first cohort until then.
  uint32_t Elapsed(uint64_t nanos) const { return Now(nanos) - origin_; }
  bool AreOfOneCohort(uint32_t birth, uint32_t other) const {
    return CohortOf(birth) == CohortOf(other);
  }

  void AdjustLive(uint32_t series, uint32_t birth, Change change, bool is_heap);
  void CountLifetime(uint32_t series, uint32_t birth, uint32_t death, Change freed);

  // The live bytes that were allocated after the first eighth of the run and are no longer new.

  uint64_t AgingBytes(uint64_t nanos, bool only_heap) const;

  // Once a cell has found no room the table is wrong, and stays unused.
  bool has_overflowed() const { return has_overflowed_; }

  // Calls visit(series, slot, bytes, blocks) for each cell that changed since the last call. The
  // cohort that is still open at `nanos` waits for a later call.
  template <typename Visit>
  void TakeChanges(uint64_t nanos, Visit visit) {
    const uint32_t open = format::CohortSlot(CohortOf(Now(nanos)));
    for (uint32_t* link = &changed_; *link != 0;) {
      const uint32_t number = *link;
      Cell& cell = At(number);
      if (format::IsCohortSlot(cell.slot) && cell.slot >= open) {
        link = &cell.next_changed;
        continue;
      }
      *link = cell.next_changed;
      cell.is_listed = false;
      if (cell.blocks != 0 || cell.is_written)
        visit(cell.series, cell.slot, cell.bytes, cell.blocks);
      cell.is_written = true;
      if (cell.blocks == 0) Erase(number);
    }
  }
  // Marks every cell as changed, for a file that starts over.
  void ChangeAll();

 private:
  static constexpr uint32_t kFewestChains = 1 << 14;
  static constexpr uint32_t kInherited = UINT32_MAX;

  // Cells are numbered from 1, so that 0 ends a list.
  struct Cell {
    uint64_t bytes;
    uint64_t blocks;
    uint32_t series;
    uint16_t slot;
    bool is_listed;
    bool is_written;
    uint32_t next;  // in its chain, or among the unused cells
    uint32_t next_changed;
  };
  struct Index {
    std::array<uint64_t, format::kCohortCount> heap_bytes;
    std::array<uint64_t, format::kCohortCount> all_bytes;
  };

  Cell& At(uint32_t number) const { return cells_[number - 1]; }
  uint32_t CohortOf(uint32_t birth) const {
    return birth < origin_ ? kInherited : format::CohortScale::BucketOf(birth - origin_);
  }
  uint32_t& ChainOf(uint32_t series, uint32_t slot) const;
  void AddChains();
  void DropEmptyCells();
  uint32_t NewCell();
  bool Overflow();
  bool Adjust(uint32_t series, uint32_t slot, Change change);
  void List(uint32_t number);
  void Erase(uint32_t number);

  StableArray<Cell, 1 << 24, arena::Priority::kTable> cells_;
  Index* index_ = nullptr;
  uint32_t* chains_ = nullptr;
  uint32_t chain_count_ = 0;  // a power of two
  uint64_t epoch_nanos_ = 0;
  uint32_t origin_ = 0;
  uint32_t used_ = 0;  // this many cells have been handed out; a child uses its parent's again
  uint32_t unused_ = 0;
  uint32_t changed_ = 0;
  uint32_t made_since_drop_ = 0;
  bool is_index_stale_ = false;
  std::atomic<bool> has_overflowed_{false};
};

}  // namespace seep
