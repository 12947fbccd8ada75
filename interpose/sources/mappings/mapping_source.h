// Records the calls that map, unmap and protect memory. All are recorded, and none is sampled.
//
// Any thread may call these, also from inside an allocator. Addresses are those of whole pages.
// `entry_point` is the hooked function, and the calling stack is charged under it. Where it is
// empty, the call is the allocator's or seep's own, and no stack is taken.
#pragma once

#include <optional>

#include "interpose/sources/source.h"

namespace seep {

class MappingSource final : public Source {
 public:
  using EntryPoint = std::optional<uint32_t>;

  explicit MappingSource(Collector& collector) : Source(collector) {}

  // Call after the kernel has made the mapping. `is_fixed` says that the caller chose the address.
  void Mapped(EntryPoint entry_point, const Range& range, bool is_fixed);

  // Unmapping takes two steps: the call may fail, and if it does not, another thread may be given
  // the addresses before it returns. BeginUnmap() marks the span, and returns its first piece.
  // FinishUnmap() then removes or keeps what is still marked.
  std::optional<Range> BeginUnmap(uintptr_t start, uintptr_t end);
  void FinishUnmap(uintptr_t start, uintptr_t end, bool is_unmapped);

  // Finishes unmapping the old span in the same step, so that no tick sees a growing buffer vanish.
  // The caller is charged for the whole new range, as with realloc.
  void Remapped(EntryPoint entry_point, uintptr_t old_start, uintptr_t old_end, const Range& range);

  // A caller that makes a range accessible is charged for the parts that were not in use.
  void Protected(EntryPoint entry_point, uintptr_t start, uintptr_t end, bool is_accessible);

  // `state` is kGivenBack or kLazilyFreed. Shared memory stays in use, unless `frees_shared`.
  void Advised(uintptr_t start, uintptr_t end, Range::State state, bool frees_shared);

 private:
  bool IsInRunningStack(const Range& range);
};

}  // namespace seep
