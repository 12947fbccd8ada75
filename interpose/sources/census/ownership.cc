#include "interpose/sources/census/ownership.h"

#include <algorithm>

#include "interpose/base/system.h"
#include "interpose/collect/tables.h"
#include "interpose/platform/cpu.h"

namespace seep {
namespace {

using format::Part;
using Backing = Range::Backing;

bool IsOwnLibrary(std::string_view path) {
  return BaseName(path).starts_with("libseep.so") || BaseName(path).starts_with("libseep_");
}

bool IsSharedMemory(const Area& area) {
  constexpr std::array<std::string_view, 5> kPrefixes = {"/dev/zero", "/dev/shm/",
                                                         "/memfd:", "/SYSV", "[anon_shmem"};
  return area.is_shared && std::ranges::any_of(kPrefixes, [&](std::string_view prefix) {
           return area.name.starts_with(prefix);
         });
}

Part PartOfMapping(const Area& area) {
  return area.IsAnonymous()     ? Part::kMappings
         : IsSharedMemory(area) ? Part::kSharedMemory
                                : Part::kFiles;
}

bool Contradicts(const Area& area, const Range& range) {
  if (range.state == Range::State::kDetachedEarly) return true;
  if (range.backing == Backing::kPrivate || range.backing == Backing::kStack) {
    return !area.IsAnonymous();
  }
  return range.backing != Backing::kAllocator && area.inode == 0 && !area.is_shared;
}

}  // namespace

bool MayBeResident(const Area& area, const PageMap& pages) {
  return area.is_accessible ||
         area.end - area.start <= (pages.can_scan() ? uint64_t{4} << 30 : 1 << 20);
}

Ownership::Ownership(SharedTables& tables, std::span<const Region> regions,
                     std::span<const HeapSurvey::LargeBlock> blocks, PageMap& pages, int memory)
    : tables_(tables),
      regions_(regions),
      blocks_(blocks),
      pages_(pages),
      signatures_(memory),
      next_range_(Range{}) {
  if (const auto locked = tables_.Lock()) epoch_ = locked->ranges.NewEpoch();
}

// The first range that ends after the address.
std::optional<Range> Ownership::RangeFrom(uintptr_t address) {
  if (next_range_ && next_range_->end <= address) {
    const auto tables = tables_.LockToRead();
    next_range_ = tables ? tables->ranges.FirstWithin(address, UINTPTR_MAX) : std::nullopt;
  }
  return next_range_;
}

// A range is recorded only once it is mapped. So if it is older than this census, and not in the
// kernel's list, it is gone.
void Ownership::DropRanges(uintptr_t start, uintptr_t end) {
  const std::optional<Range> first = RangeFrom(start);
  if (!first || first->start >= end) return;
  if (const auto tables = tables_.Lock()) {
    tables->ranges.Update(start, end, [&](const Range& piece) {
      if (piece.epoch != epoch_) tables->ranges.Remove(piece.start, piece.end);
      return false;
    });
  }
}

void Ownership::Enter(const Area& area) {
  const bool follows = area.start <= previous_.end;
  if (!follows) DropRanges(previous_.end, area.start);
  if (!follows || !area.IsAnonymous()) claim_ = {};
  if (area.inode != 0 && area.offset == 0 && area.inode != previous_.inode) {
    module_.start = area.is_accessible && !area.is_shared ? area.start : 0;
    module_.inode = area.inode;
    module_.name.Clear().Append(area.name);
  }
  const bool follows_module =
      follows && previous_.inode != 0 && previous_.inode == module_.inode && module_.start != 0;
  const std::optional<Range> range = RangeFrom(area.start);
  if (follows_module && area.inode == 0 && (!range || range->start > area.start) &&
      pages_.Count(module_.start, module_.start + PageBytes()).resident != 0) {
    claim_ = {signatures_.EndOfModule(module_.start),
              IsOwnLibrary(module_.name.view()) ? Part::kOwn : Part::kFiles};
  }
  previous_ = area;
}

void Ownership::Inherit(const Area& area) {
  if (area.is_accessible || !area.IsAnonymous()) return;
  if (const auto tables = tables_.Lock();
      tables && !tables->ranges.FirstWithin(area.start, area.end)) {
    tables->ranges.Assign({area.start, area.end, 0, Backing::kPrivate, Range::State::kInherited});
  }
}

Owner Ownership::At(const Area& area, uintptr_t start, uintptr_t limit) {
  // ZGC's heap has no one range.
  if (area.is_shared && area.name.starts_with("/memfd:java_heap")) return {limit, Part::kJavaHeap};
  while (!regions_.empty() && regions_[0].end <= start) regions_ = regions_.subspan(1);
  if (!regions_.empty()) {
    if (regions_[0].start <= start) return {std::min(limit, regions_[0].end), regions_[0].part};
    limit = std::min(limit, regions_[0].start);
  }

  const std::optional<Range> range = RangeFrom(start);
  if (!range || range->start > start) {
    return Unhooked(area, start, range ? std::min(limit, range->start) : limit);
  }
  limit = std::min(limit, range->end);
  if (Contradicts(area, *range)) {
    DropRanges(start, limit);
    return Unhooked(area, start, limit);
  }
  if (range->state == Range::State::kInherited) return Unhooked(area, start, limit);
  if (range->backing == Backing::kAllocator) return {limit, Part::kAllocator};
  return {limit, range->backing == Backing::kStack ? Part::kStacks : PartOfMapping(area), range};
}

Owner Ownership::Unhooked(const Area& area, uintptr_t start, uintptr_t limit) {
  if (!area.IsAnonymous()) {
    // The loader's mappings are private.
    return {limit, IsOwnLibrary(area.name) ? Part::kOwn : PartOfMapping(area), {}, area.is_shared};
  }
  if (start < claim_.end) {
    return {std::min(limit, claim_.end), claim_.part, {}, claim_.part == Part::kFiles};
  }
  if (area.name == "[heap]") return {limit, Part::kAllocator};
  if (area.name.starts_with("[stack")) return {limit, Part::kStacks, {}, true};
  if (area.name.starts_with("[v")) return {limit, Part::kFiles};  // the kernel's own code and data
  return MayBeResident(area, pages_) ? Anonymous(start, limit) : Owner{limit};
}

// Mappings of different owners may have merged into one area. A header is always resident.
Owner Ownership::Anonymous(uintptr_t start, uintptr_t limit) {
  const uintptr_t page = pages_.FirstResident(start, limit);
  if (page > start) return {page};

  while (!blocks_.empty() && blocks_[0].end <= page) blocks_ = blocks_.subspan(1);
  const uintptr_t next_block = blocks_.empty() ? UINTPTR_MAX : PageOf(blocks_[0].start);
  uintptr_t end = signatures_.EndOfMallocMapping(page);
  if (end == 0 && next_block <= page) end = PageAtOrAfter(blocks_[0].end);
  if (end != 0) {
    claim_ = {end, Part::kAllocator};
    return {std::min(limit, end), Part::kAllocator};
  }

  limit = std::min(limit, next_block);
  for (uintptr_t heap = Signatures::NextHeapPlace(page); heap < limit;
       heap = Signatures::NextHeapPlace(heap)) {
    if (pages_.Count(heap, heap + PageBytes()).resident != 0 &&
        signatures_.EndOfMallocMapping(heap) != 0)
      limit = heap;
  }
  const auto ends_stack = [&](uintptr_t at) {
    const uintptr_t top = Signatures::DescriptorPageBelow(at);
    return top >= page && pages_.Count(top, top + PageBytes()).resident != 0 &&
           signatures_.IsEndOfThreadStack(at);
  };
  // From glibc 2.42 on, guard pages do not keep stacks from merging with each other, or with
  // others.
  const uintptr_t run_end = pages_.EndOfResident(page, limit);
  if (run_end < limit && ends_stack(run_end)) return {run_end, Part::kStacks, {}, true};
  const bool is_stack = ends_stack(limit);
  return {limit, is_stack ? Part::kStacks : Part::kUnexplained, {}, true};
}

}  // namespace seep
