// Walks the heap of jemalloc 5, without symbols. It keeps a record of each extent in mappings of
// metadata. An extent is one large block, or a slab of small ones with a bitmap of the free ones.
#include <bit>

#include "report/inspect/walk/heap_walk.h"

namespace seep {
namespace {

// src/base.c: a mapping of metadata begins with its size, the next one, and a record of its unused
// rest.
constexpr uint64_t kMetadataAlignment = 2 << 20;
constexpr uint64_t kRecordAlignment = 64;
constexpr size_t kBitmapWord = 8;
// jemalloc has its own size of page, which on AArch64 is often the largest that a kernel may have.
constexpr uint64_t kLargestPage = 64 << 10;
constexpr size_t kMostSlots = kLargestPage / kWordBytes;

// Where the first word of a record has its fields: edata.h since 5.3, and extent_structs.h before.
struct RecordLayout {
  int state_shift;
  int state_bits;
};
constexpr std::array<RecordLayout, 2> kRecordLayouts = {{{17, 3}, {16, 2}}};

struct Extent : AddressRange {
  enum State { kActive, kDirty, kMuzzy, kRetained };

  uint64_t first = 0;       // the address of its first block
  uint64_t block_size = 0;  // 0 unless it is active
  bool is_slab = false;
  std::vector<uint64_t> free_bits;

  uint64_t slots() const { return is_slab && block_size != 0 ? size() / block_size : 1; }
};

// Returns the size of each class. There are four to each doubling. Redis builds with a quantum
// of 8.
std::vector<uint64_t> SizeClasses(uint64_t quantum) {
  std::vector<uint64_t> sizes;
  if (quantum > kWordBytes) sizes.push_back(kWordBytes);
  for (uint64_t size = quantum; size < kAddressLimit;
       size += std::max(quantum, std::bit_floor(size) / 4)) {
    sizes.push_back(size);
  }
  return sizes;
}

// Returns the extent, if the words are a record that agrees with itself.
std::optional<Extent> DecodeExtent(std::span<const uint64_t> words, const RecordLayout& layout,
                                   const std::vector<uint64_t>& sizes) {
  const auto field = [&](int shift, int bits) { return words[0] >> shift & ((1U << bits) - 1); };
  const int class_shift = layout.state_shift + layout.state_bits;
  const uint64_t state = field(layout.state_shift, layout.state_bits);
  const uint64_t size_class = field(class_shift, 8);
  const uint64_t free_slots = field(class_shift + 8, 10);
  const uint64_t bytes = AlignDown(words[2], kSmallestPageBytes);
  const uint64_t start = AlignDown(words[1], kSmallestPageBytes);
  if (start == 0 || bytes == 0 || (start | bytes) >= kAddressLimit) return std::nullopt;
  Extent extent{{start, start + bytes}, words[1], 0, field(12, 1) != 0};
  if (state != Extent::kActive) {
    return state <= Extent::kRetained && words[1] == start ? std::optional(extent) : std::nullopt;
  }
  if (size_class >= sizes.size()) return std::nullopt;
  extent.block_size = sizes[size_class];
  if (!extent.is_slab) {
    // A large block has a page more, to begin at a random place in the first.
    const uint64_t page = bytes - extent.block_size;
    const bool is_padded =
        std::has_single_bit(page) && page >= kSmallestPageBytes && page <= kLargestPage;
    if (is_padded) extent.start = AlignDown(extent.first, page);
    extent.end = extent.start + bytes;
    const bool fits = page == 0 || is_padded;
    return fits && extent.first + extent.block_size <= extent.end ? std::optional(extent)
                                                                  : std::nullopt;
  }
  const uint64_t slots = bytes / extent.block_size;
  if (bytes % extent.block_size != 0 || slots > kMostSlots || free_slots > slots ||
      words[1] != start) {
    return std::nullopt;
  }
  return extent;
}

std::vector<AddressRange> FindMetadata(const WalkContext& context) {
  std::vector<AddressRange> used;
  for (const uint64_t start : AlignedResident(context, kMetadataAlignment)) {
    const std::span words = context.in_order.Words(start, 5);
    const uint64_t bytes = words[0];
    const uint64_t unused_bytes = words[4];
    if ((bytes | words[1]) % kMetadataAlignment != 0 || unused_bytes >= bytes ||
        bytes >= kAddressLimit || words[3] + unused_bytes != start + bytes ||
        (!used.empty() && start < used.back().end)) {
      continue;
    }
    used.push_back({start, words[3]});
    context.areas.Claim({start, start + bytes}, kAllocatorsPart);
  }
  return used;
}

std::vector<Extent> ReadExtents(const WalkContext& context, std::span<const AddressRange> metadata,
                                const RecordLayout& layout, uint64_t quantum) {
  const std::vector<uint64_t> sizes = SizeClasses(quantum);
  std::vector<Extent> extents;
  for (const AddressRange& range : metadata) {
    for (const AddressRange& run : context.image.ResidentRuns(range)) {
      for (uint64_t at = run.start; at < run.end; at += kRecordAlignment) {
        auto extent = DecodeExtent(context.in_order.Words(at, kBitmapWord), layout, sizes);
        const Region* region = extent ? context.image.RegionAt(extent->start) : nullptr;
        if (region != nullptr && region->IsAnonymous() &&
            context.image.RegionAt(extent->end - 1) != nullptr) {
          if (extent->is_slab) {
            const std::span bits =
                context.in_order.Words(at, kBitmapWord + (extent->slots() + 63) / 64);
            extent->free_bits.assign(bits.begin() + kBitmapWord, bits.end());
          }
          extents.push_back(std::move(*extent));
        }
      }
    }
  }
  return extents;
}

size_t CountActive(const std::vector<Extent>& extents) {
  return std::ranges::count_if(extents, [](const Extent& each) { return each.block_size != 0; });
}

}  // namespace

void WalkJemalloc(const WalkContext& context, Heaps& heaps) {
  const std::vector<AddressRange> metadata = FindMetadata(context);
  if (metadata.empty()) return;
  // The layout and the classes that this build has are those under which most records make sense.
  std::vector<Extent> extents;
  for (const RecordLayout& layout : kRecordLayouts) {
    for (const uint64_t quantum : {16, 8}) {
      std::vector<Extent> read = ReadExtents(context, metadata, layout, quantum);
      if (CountActive(read) > CountActive(extents)) extents = std::move(read);
    }
  }
  if (extents.empty()) return;
  heaps.allocators.emplace_back("jemalloc");
  std::ranges::sort(extents, {}, &Extent::start);
  std::vector<bool> is_free(kMostSlots);
  for (const Extent& extent : extents) {
    context.areas.Claim(extent, kAllocatorsPart);
    if (extent.block_size == 0) continue;
    const uint64_t slots = extent.slots();
    for (uint64_t slot = 0; slot < slots; ++slot)
      is_free[slot] = extent.is_slab && (extent.free_bits[slot / 64] >> slot % 64 & 1) != 0;
    heaps.AddSlab(extent.first, extent.block_size, slots, is_free);
  }
}

}  // namespace seep
