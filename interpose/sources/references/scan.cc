#include "interpose/sources/references/scan.h"

#include <algorithm>

#include "interpose/base/arena.h"
#include "interpose/base/system.h"
#include "interpose/platform/cpu.h"
#include "interpose/platform/syscall.h"
#include "interpose/sources/references/jemalloc_metadata.h"

namespace seep {
namespace {

using format::Part;
using format::Referrer;

constexpr uint64_t kPiecesBetweenPauses = 16;
constexpr uintptr_t kLongestStretch = 512 << 20;

// Reading a device's memory can make the device act.
bool MayHoldPointers(const Area& area) {
  const bool is_device =
      area.name.starts_with("anon_inode:") || area.name.starts_with("/sys/") ||
      (area.name.starts_with("/dev/") && !area.name.starts_with("/dev/zero") &&
       !area.name.starts_with("/dev/shm/") && !area.name.starts_with("/dev/hugepages/"));
  return area.is_accessible && !is_device && !area.name.starts_with("[v") &&
         (area.is_writable || area.IsAnonymous());
}

Referrer ReferrerOf(const Area& area, const Owner& owner) {
  switch (owner.part) {
    case Part::kAllocator:
      return Referrer::kHeap;
    case Part::kStacks:
      return Referrer::kStack;
    case Part::kJavaHeap:
      return Referrer::kJavaHeap;
    case Part::kFiles:
      return area.is_shared || owner.range ? Referrer::kMapping : Referrer::kGlobal;
    default:
      return Referrer::kMapping;
  }
}

// The table of live blocks may have moved since the pass began.
arena::Extent const* FirstOwnWithin(uintptr_t start, uintptr_t end) {
  const arena::Extent* first = nullptr;
  for (const arena::Extent& extent : arena::Extents()) {
    const uintptr_t at = extent.start;
    if (at != 0 && at < end && at + extent.bytes > start && (first == nullptr || at < first->start))
      first = &extent;
  }
  return first;
}

}  // namespace

uintptr_t Scan::SearchPiece(uintptr_t start, uintptr_t end, Referrer referrer) {
  const long length = Syscall(SYS_pread64, memory_, words_.data(), end - start, start);
  if (length < static_cast<long>(PageBytes())) return start + PageBytes();  // it has been unmapped
  const auto words = std::span(words_).first(length / sizeof(uintptr_t));
  if (start >= dead_start_ && start < stack_pointer_)
    std::fill_n(words.begin(), std::min(words.size(), (stack_pointer_ - start) / sizeof(uintptr_t)),
                0);
  metadata_end_ = has_libc_heap_ ? 0 : EndOfJemallocMetadata(start, words);
  if (metadata_end_ != 0) return metadata_end_;
  graph_.Search(start, words, referrer);
  if (is_last_pass_) graph_.SearchUnaligned(start, words, referrer);
  scanned_bytes_ += length;
  return start + length;
}

bool Scan::SearchStretch(uintptr_t start, const Owner& owner, Referrer referrer) {
  swapped_bytes_ += pages_.Count(start, owner.end).swapped;
  for (start = std::max(start, metadata_end_);
       (start = pages_.FirstResident(start, owner.end)) < owner.end;) {
    uintptr_t end =
        pages_.EndOfResident(start, std::min(owner.end, (start / kPieceBytes + 1) * kPieceBytes));
    if (const arena::Extent* own = owner.is_unhooked ? FirstOwnWithin(start, end) : nullptr) {
      end = std::clamp<uintptr_t>(own->start, start, end);
      if (end == start)
        end = start = std::max(start + PageBytes(), PageAtOrAfter(own->start + own->bytes));
    }
    start = end > start ? SearchPiece(start, end, referrer) : start;
    if (++pieces_ % kPiecesBetweenPauses == 0 && !keep_going_()) return false;
  }
  return true;
}

bool Scan::Pass(ProcFiles& files, Census& census) {
  scanned_bytes_ = swapped_bytes_ = metadata_end_ = 0;
  pages_.Begin(files.Descriptor(ProcFiles::kPagemap), true);
  pages_.SetHasSwap(files.HasPagesInSwap());
  areas_.Begin(files.Descriptor(ProcFiles::kMaps));
  Ownership ownership = census.Owners(pages_, memory_);
  uintptr_t at = 0;
  for (Area area; areas_.Next(area) && area.name != "[vsyscall]";) {
    ownership.Enter(area);
    for (at = std::max(at, area.start); MayHoldPointers(area) && at < area.end;) {
      const Owner owner = ownership.At(area, at, std::min(area.end, at + kLongestStretch));
      const bool has_pointer =
          owner.part == Part::kStacks && at <= stack_pointer_ && stack_pointer_ < owner.end;
      dead_start_ = has_pointer ? at : UINTPTR_MAX;
      if (owner.part != Part::kOwn && !SearchStretch(at, owner, ReferrerOf(area, owner)))
        return false;
      at = owner.end;
      if (++pieces_ % kPiecesBetweenPauses == 0 && !keep_going_()) return false;
    }
  }
  return true;
}

Scan::Result Scan::Run(ProcFiles& files, Census& census, bool is_still) {
  memory_ = files.Descriptor(ProcFiles::kMem);
  if (!graph_.Collect(has_libc_heap_)) return Result::kNoRoom;
  // A pointer can move from where the scan has yet to come to where it has been. So a block is lost
  // only if two passes miss it.
  for (int pass = 0; pass < 2; ++pass) {
    is_last_pass_ = is_still || pass == 1;
    if (!Pass(files, census)) return Result::kAbandoned;
    if (areas_.failed() || pages_.failed() || scanned_bytes_ == 0) return Result::kUnreadable;
    if (!graph_.FinishPass() || is_still) break;
  }
  return Result::kDone;
}

}  // namespace seep
