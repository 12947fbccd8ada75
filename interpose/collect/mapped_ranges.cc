#include "interpose/collect/mapped_ranges.h"

#include <algorithm>
#include <utility>

#include "interpose/base/clock.h"

namespace seep {

// Shared mappings are separate objects even side by side, and the hooks cannot tell files apart.
bool MappedRanges::CanMerge(const Range& a, const Range& b) const {
  const bool is_plain =
      a.backing == Range::Backing::kPrivate || a.backing == Range::Backing::kAllocator;
  return is_plain && a.backing == b.backing && a.state == b.state && a.series == b.series &&
         a.is_being_unmapped == b.is_being_unmapped &&
         (!a.IsCharged() || ages_.AreOfOneCohort(a.birth, b.birth));
}

std::optional<Range> MappedRanges::FirstWithin(uintptr_t start, uintptr_t end) const {
  const Range* first = start < end ? tree_.FirstEndingAfter(start) : nullptr;
  if (first == nullptr || first->start >= end) return std::nullopt;
  Range piece = *first;
  piece.start = std::max(piece.start, start);
  piece.end = std::min(piece.end, end);
  return piece;
}

std::optional<Range> MappedRanges::At(uintptr_t address) const {
  const Range* first = tree_.FirstEndingAfter(address);
  return first != nullptr && first->start <= address ? std::optional(*first) : std::nullopt;
}

void MappedRanges::Account(const Range& range, int sign) {
  if (!range.IsCharged()) return;
  const int64_t bytes = sign * static_cast<int64_t>(range.bytes());
  totals_.AdjustMapped(range.series, bytes, sign);
  ages_.AdjustLive(range.series, range.birth, {bytes, sign * int64_t{format::kBlockScale}}, false);
}

void MappedRanges::CountLifetime(const Range& range, uint64_t bytes) {
  if (!range.IsCharged()) return;
  ages_.CountLifetime(range.series, range.birth, ages_.Now(clock::Now()),
                      {static_cast<int64_t>(bytes), format::kBlockScale});
}

void MappedRanges::Insert(const Range& range) {
  if (tree_.Insert(range)) {
    Account(range, 1);
  } else {
    ++lost_;
  }
}

void MappedRanges::Resize(Range& range, uintptr_t start, uintptr_t end) {
  Account(range, -1);
  range.start = start;
  range.end = end;
  Account(range, 1);
}

void MappedRanges::Erase(const Range& range) {
  Account(range, -1);
  tree_.Erase(range.start);
}

void MappedRanges::Cut(uintptr_t start, uintptr_t end, const Range* successor) {
  while (start < end) {
    Range* range = tree_.FirstEndingAfter(start);
    if (range == nullptr || range->start >= end) return;
    const Range whole = *range;
    // A change of state or a mark assigns a range over itself, which ends no lifetime.
    const bool lives_on = successor != nullptr && successor->IsCharged() &&
                          successor->series == whole.series && successor->birth == whole.birth;
    if (!lives_on) CountLifetime(whole, std::min(whole.end, end) - std::max(whole.start, start));
    if (whole.start < start) {
      Resize(*range, whole.start, start);
      Range tail = whole;
      tail.start = end;
      if (whole.end > end) Insert(tail);
    } else if (whole.end > end) {
      Resize(*range, end, whole.end);
    } else {
      Erase(whole);
    }
    start = whole.end;
  }
}

void MappedRanges::Assign(Range range) {
  if (range.start >= range.end) return;
  range.epoch = epoch_;
  const Range* first = tree_.FirstEndingAfter(range.start - 1);
  const bool touches_others = first != nullptr && first->start <= range.end;
  if (touches_others) {
    Cut(range.start, range.end, &range);
    for (const uintptr_t beside : {range.start - 1, range.end}) {
      const std::optional<Range> neighbour = At(beside);
      if (!neighbour || !CanMerge(range, *neighbour)) continue;
      Erase(*neighbour);
      range.start = std::min(range.start, neighbour->start);
      range.end = std::max(range.end, neighbour->end);
    }
  }
  Insert(range);
}

// Most calls unmap exactly one whole range, so these two take that case in one step.
std::optional<Range> MappedRanges::BeginUnmap(uintptr_t start, uintptr_t end) {
  Range* whole = tree_.FirstEndingAfter(start);
  if (whole != nullptr && whole->start == start && whole->end == end) {
    whole->is_being_unmapped = true;
    return *whole;
  }
  Update(start, end, [](Range& piece) { return piece.is_being_unmapped = true; });
  return FirstWithin(start, end);
}

void MappedRanges::FinishUnmap(uintptr_t start, uintptr_t end, bool is_unmapped) {
  const Range* whole = tree_.FirstEndingAfter(start);
  if (is_unmapped && whole != nullptr && whole->start == start && whole->end == end) {
    if (!whole->is_being_unmapped) return;
    CountLifetime(*whole, whole->bytes());
    Erase(*whole);
    return;
  }
  Update(start, end, [&](Range& piece) {
    if (!std::exchange(piece.is_being_unmapped, false)) return false;
    if (is_unmapped) Remove(piece.start, piece.end);
    return !is_unmapped;
  });
}

}  // namespace seep
