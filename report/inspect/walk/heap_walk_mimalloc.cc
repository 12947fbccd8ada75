// Walks mimalloc's heap, without symbols. A page is a run of slices with blocks of one size.
// mimalloc 2 has aligned segments, each of which begins with a record for each of its slices.
// mimalloc 3 has none, and each page begins with its own record.
#include "report/inspect/walk/heap_walk.h"

namespace seep {
namespace {

// From include/mimalloc/types.h.
constexpr uint64_t kSliceBytes = 64 << 10;
constexpr uint64_t kSegmentAlignment = 32 << 20;

struct Segment : AddressRange {
  uint64_t records = 0;
  uint64_t record_count = 0;
};

struct SlicePage {
  uint64_t slices = 0;
  uint64_t capacity = 0;  // the blocks that have ever been handed out
  uint64_t reserved = 0;
  uint64_t block_size = 0;  // 0 if the page is not in use
  uint64_t start = 0;       // 0 before 2.1.4
  std::array<uint64_t, 3> free_lists{};
  AddressRange memory;
};

// What comes first differs by release. Five fields precede the records in all of them: the number
// of slices, those of the header, the kind, the number of records, and the thread.
std::optional<Segment> ReadSegment(const WalkContext& context, uint64_t start) {
  constexpr size_t kHeaderWords = 64;
  const std::span words = context.in_order.Words(start, kHeaderWords);
  for (size_t at = 0; at + 6 <= words.size(); ++at) {
    const uint64_t slices = words[at];
    const uint64_t header_slices = words[at + 1];
    const uint64_t records = words[at + 3];
    const bool is_whole = records == slices || (records % 512 == 0 && records < slices);
    if (header_slices - 1 < 4 && header_slices < records && records <= 1024 && is_whole &&
        slices < kAddressLimit / kSliceBytes && static_cast<uint32_t>(words[at + 2]) <= 1 &&
        words[at + 5] == header_slices) {
      return Segment{{start, start + slices * kSliceBytes}, start + (at + 5) * kWordBytes, records};
    }
  }
  return std::nullopt;
}

// A record has 80 bytes before 2.1.4, and 96 since.
SlicePage ReadPage(RandomReader& memory, uint64_t record, bool is_newer) {
  constexpr uint64_t kDelayBits = 3;
  const auto words = memory.Get<std::array<uint64_t, 8>>(record);
  SlicePage page{static_cast<uint32_t>(words[0]), words[1] >> 16 & 0xffff, words[1] >> 32 & 0xffff};
  page.block_size = is_newer ? words[5] : words[3] >> 32;
  page.start = is_newer ? words[6] : 0;
  page.free_lists = {words[2], words[is_newer ? 3 : 4], words[is_newer ? 7 : 5] & ~kDelayBits};
  return page;
}

// Older releases do not record how far into its slices a page begins, and have two rules for it.
// The right one leaves room for just the blocks that are reserved, and has the free ones on its
// grid. Returns 0 for a rule that does not.
uint64_t StartByRule(const SlicePage& page, bool is_later_rule) {
  const uint64_t size = page.block_size;
  const uint64_t earlier = size <= 1024 ? 384 : 0;
  const uint64_t later = size <= 64 ? 3 * size : size <= 512 ? size : 0;
  const uint64_t start = page.memory.start + (is_later_rule ? later : earlier);
  const bool fits = (page.memory.end - start) / size == page.reserved &&
                    std::ranges::all_of(page.free_lists, [&](uint64_t head) {
                      return head == 0 || (head - start) % size == 0;
                    });
  return fits ? start : 0;
}

void AddPages(const WalkContext& context, const Segment& segment, std::vector<SlicePage>& pages,
              Heaps& heaps) {
  RandomReader& memory = context.at_random;
  // The first record stands for the header, and counts as in use.
  const bool is_newer = ReadPage(memory, segment.records, false).block_size == 0;
  for (uint64_t slice = 0; slice < segment.record_count;) {
    SlicePage page = ReadPage(memory, segment.records + slice * (is_newer ? 96 : 80), is_newer);
    page.memory = {segment.start + slice * kSliceBytes,
                   segment.start + (slice + page.slices) * kSliceBytes};
    if (page.slices == 0 || !segment.Contains(page.memory)) {
      heaps.unread.push_back({page.memory.start, segment.end});
      return;
    }
    slice += page.slices;
    if (page.memory.start == segment.start || page.block_size < kWordBytes) continue;
    // An older record has no room for the size of a block of gibibytes.
    if (!is_newer && page.reserved == 1 && page.block_size >= 1U << 31)
      page.block_size = page.memory.size();
    pages.push_back(page);
  }
}

// Both rules fit many a full page, so the other pages tell which one this release has.
void InferStarts(std::vector<SlicePage>& pages) {
  const auto count_fitting = [&](bool is_later_rule) {
    return std::ranges::count_if(pages, [&](const SlicePage& page) {
      return page.start == 0 && StartByRule(page, is_later_rule) != 0;
    });
  };
  const bool is_later_rule = count_fitting(true) > count_fitting(false);
  for (SlicePage& page : pages) {
    if (page.start == 0) page.start = StartByRule(page, is_later_rule);
  }
}

void WalkPage(const WalkContext& context, const SlicePage& page, Heaps& heaps) {
  if (page.block_size > page.memory.size() || page.capacity > page.reserved ||
      !page.memory.Contains({page.start, page.start + page.capacity * page.block_size})) {
    heaps.unread.push_back(page.memory);
    return;
  }
  std::vector<bool> is_free(page.capacity);
  for (const uint64_t head : page.free_lists)
    MarkFreeList(context.at_random, head, page.start, page.block_size, is_free);
  heaps.AddSlab(page.start, page.block_size, page.capacity, is_free);
}

// Returns the page of mimalloc 3 that begins at this slice, if the words there fit each other as a
// record's do. A page that has been freed keeps its record, and has no capacity here.
std::optional<SlicePage> ReadLeadingRecord(const WalkContext& context, uint64_t slice) {
  constexpr uint64_t kOwnerBits = 3;
  std::array<uint64_t, 7> words{};
  context.image.Read(slice, std::as_writable_bytes(std::span(words)));
  const uint64_t used = words[2] & 0xffff;
  SlicePage page{.capacity = words[2] >> 16 & 0xffff,
                 .reserved = words[2] >> 32 & 0xffff,
                 .block_size = words[5],
                 .start = words[6],
                 .free_lists = {words[1], words[3], words[4] & ~kOwnerBits}};
  if (page.start - slice - sizeof(words) >= kSliceBytes || page.block_size % kWordBytes != 0 ||
      page.block_size - 1 >= kAddressLimit || page.reserved == 0 || used > page.capacity ||
      page.capacity > page.reserved)
    return std::nullopt;
  page.memory = {slice, AlignUp(page.start + page.reserved * page.block_size, kSliceBytes)};
  const bool fills_its_slices =
      page.reserved == 1 || (page.memory.end - page.start) / page.block_size == page.reserved;
  const bool has_own_lists = std::ranges::all_of(page.free_lists, [&](uint64_t head) {
    return head == 0 || head - page.start < page.memory.end - page.start;
  });
  if (!fills_its_slices || !has_own_lists || context.image.RegionAt(page.memory.end - 1) == nullptr)
    return std::nullopt;
  if (used == 0) page.capacity = 0;
  return page;
}

std::vector<SlicePage> FindPagesWithoutSegments(const WalkContext& context) {
  // Another allocator's block may look like a record by chance, but several do not.
  constexpr ptrdiff_t kFewestPages = 4;
  std::vector<SlicePage> pages;
  uint64_t reach = 0;
  for (const uint64_t slice : AlignedResident(context, kSliceBytes)) {
    const std::optional<SlicePage> page =
        slice < reach ? std::nullopt : ReadLeadingRecord(context, slice);
    if (!page) continue;
    pages.push_back(*page);
    // A page in use may lie within one that was freed, but not the other way round.
    if (page->capacity > 0) reach = page->memory.end;
  }
  if (std::ranges::count_if(pages, [](const SlicePage& page) { return page.reserved > 1; }) <
      kFewestPages)
    return {};
  for (uint64_t claimed = 0; const SlicePage& page : pages) {
    if (page.memory.end <= claimed) continue;
    context.areas.Claim({std::max(page.memory.start, claimed), page.memory.end}, kAllocatorsPart);
    claimed = page.memory.end;
  }
  return pages;
}

}  // namespace

void WalkMimalloc(const WalkContext& context, Heaps& heaps) {
  uint64_t reach = 0;
  std::vector<SlicePage> pages;
  for (const uint64_t start : AlignedResident(context, kSegmentAlignment)) {
    const std::optional<Segment> segment =
        start < reach ? std::nullopt : ReadSegment(context, start);
    if (!segment || context.image.RegionAt(segment->end - 1) == nullptr) continue;
    reach = segment->end;
    context.areas.Claim(*segment, kAllocatorsPart);
    AddPages(context, *segment, pages, heaps);
  }
  InferStarts(pages);
  if (reach == 0) pages = FindPagesWithoutSegments(context);
  if (reach != 0 || !pages.empty()) heaps.allocators.emplace_back("mimalloc");
  for (const SlicePage& page : pages) WalkPage(context, page, heaps);
}

}  // namespace seep
