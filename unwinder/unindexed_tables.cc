#include "unwinder/unindexed_tables.h"

#include <algorithm>
#include <span>

#include "interpose/base/arena.h"

namespace seep {
namespace {

// A read-only segment. Only the section headers say where .eh_frame is, and they are not in memory.
// But a linker puts it last, so a segment without one costs the reading of a page.
class TableSegment {
 public:
  TableSegment(uintptr_t start, uintptr_t end) : start_(start), end_(end), first_(end) {
    const uintptr_t tail = end - std::min<uintptr_t>(end - start, kSmallestPageBytes);
    if (start == end || !IsReadable(tail) || !IsReadable(end - 1)) return;
    for (uintptr_t at = (tail + 3) / 4 * 4; at + kShortestEntry <= end; at += 4) Lower(at);
    // An FDE comes after its CIE, so those of the table so far may lead to more of it.
    for (uintptr_t known = end; first_ < known;) {
      known = first_;
      ForEachDescription([this](uintptr_t address, const FrameDescription&) { Lower(address); });
    }
  }

  uintptr_t first() const { return first_; }

  // Calls `visit` with the address and the content of each FDE.
  template <typename Visit>
  void ForEachDescription(Visit visit) const {
    for (DwarfReader table(first_, end_); !table.AtEnd();) {
      const uintptr_t address = table.position();
      DwarfReader entry = table.Take(table.Fixed<uint32_t>());
      if (entry.Fixed<uint32_t>() == 0 && entry.ok()) continue;  // a CIE
      // Without a compiler's start files, nothing else marks the end.
      const auto description = ReadFrameDescription(address, start_, end_);
      if (!description) return;
      visit(address, *description);
    }
  }

 private:
  static constexpr uintptr_t kShortestEntry = 16;

  // If that is an FDE, the table begins no later than its CIE. That has a length, a zero, version 1
  // and an augmentation that starts with "z".
  void Lower(uintptr_t address) {
    const uintptr_t common = address + 4 - Load<uint32_t>(address + 4);
    if (common >= start_ && common < std::min(address, first_) && common % 4 == 0 &&
        Load<uint32_t>(common + 4) == 0 && Load<uint8_t>(common + 8) == 1 &&
        Load<char>(common + 9) == 'z')
      first_ = common;
  }

  uintptr_t start_;
  uintptr_t end_;
  uintptr_t first_;
};

}  // namespace

UnwindIndex BuildUnwindIndex(const LoadedObject& object) {
  for (const ElfW(Phdr) & segment : SegmentsOf(object)) {
    if (segment.p_type != PT_LOAD || (segment.p_flags & (PF_R | PF_W)) != PF_R) continue;
    const uintptr_t start = object.bias + segment.p_vaddr;
    const TableSegment table(start, start + segment.p_filesz);
    size_t count = 0;
    table.ForEachDescription([&count](uintptr_t, const FrameDescription&) { ++count; });
    if (count == 0) continue;

    auto* entries = static_cast<UnwindIndex::Entry*>(
        arena::Map(count * sizeof(UnwindIndex::Entry), arena::Priority::kLasting));
    if (entries == nullptr) return {};
    UnwindIndex::Entry* next = entries;
    table.ForEachDescription([&](uintptr_t address, const FrameDescription& each) {
      *next++ = {static_cast<int32_t>(each.function_start - table.first()),
                 static_cast<int32_t>(address - table.first())};
    });
    // This sort needs next to no stack.
    std::ranges::make_heap(entries, next, {}, &UnwindIndex::Entry::function);
    std::ranges::sort_heap(entries, next, {}, &UnwindIndex::Entry::function);
    return {entries, count, table.first() - object.bias};
  }
  return {};
}

}  // namespace seep
