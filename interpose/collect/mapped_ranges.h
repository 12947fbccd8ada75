// The address ranges that the hooks have seen mapped. They split, merge and replace each other as
// the kernel's do, except that those of different cohorts stay apart. The totals and the ages
// follow. The caller serialises all access.
#pragma once

#include <cstdint>
#include <optional>

#include "interpose/collect/age_table.h"
#include "interpose/collect/range_tree.h"
#include "interpose/collect/series_totals.h"

namespace seep {

class MappedRanges {
 public:
  constexpr MappedRanges(SeriesTotals& totals, AgeTable& ages) : totals_(totals), ages_(ages) {}

  // Returns the first range that overlaps the span, cut down to it.
  std::optional<Range> FirstWithin(uintptr_t start, uintptr_t end) const;
  std::optional<Range> At(uintptr_t address) const;

  // Replaces whatever was there.
  void Assign(Range range);
  void Remove(uintptr_t start, uintptr_t end) { Cut(start, end, nullptr); }

  // Sets `is_being_unmapped` within the span, and returns the first piece.
  std::optional<Range> BeginUnmap(uintptr_t start, uintptr_t end);
  // Removes the pieces within the span that have that flag, or clears it if the call has failed.
  void FinishUnmap(uintptr_t start, uintptr_t end, bool is_unmapped);

  // Calls change(piece) for each piece within the span, and stores those for which it returns true.
  template <typename Change>
  void Update(uintptr_t start, uintptr_t end, Change change) {
    while (std::optional<Range> piece = FirstWithin(start, end)) {
      start = piece->end;
      if (change(*piece)) Assign(*piece);
    }
  }

  // Ranges that are assigned from now on carry the number that this returns.
  uint8_t NewEpoch() { return ++epoch_; }

  // Returns how often a range was forgotten for lack of memory.
  uint64_t lost() const { return lost_; }

  void Abandon() { tree_.Abandon(); }

 private:
  bool CanMerge(const Range& a, const Range& b) const;
  // `successor` is what takes the span's place, if anything does.
  void Cut(uintptr_t start, uintptr_t end, const Range* successor);
  void CountLifetime(const Range& range, uint64_t bytes);
  void Insert(const Range& range);
  void Resize(Range& range, uintptr_t start, uintptr_t end);
  void Erase(const Range& range);
  void Account(const Range& range, int sign);

  SeriesTotals& totals_;
  AgeTable& ages_;
  RangeTree tree_;
  uint8_t epoch_ = 0;
  uint64_t lost_ = 0;
};

}  // namespace seep
