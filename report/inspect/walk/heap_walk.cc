#include "report/inspect/walk/heap_walk.h"

namespace seep {

void Heaps::AddSlab(uint64_t start, uint64_t size, uint64_t count,
                    const std::vector<bool>& is_free) {
  Inspection::SizeClass& totals = size_classes[size];
  totals.size = static_cast<double>(size);
  for (uint64_t slot = 0; slot < count; ++slot) {
    (is_free[slot] ? totals.free : totals.in_use) += totals.size;
    if (!is_free[slot]) blocks.push_back({start + slot * size, start + (slot + 1) * size});
  }
}

void MarkFreeList(RandomReader& memory, uint64_t head, uint64_t start, uint64_t size,
                  std::vector<bool>& is_free) {
  for (uint64_t at = head; at >= start && (at - start) % size == 0; at = memory.Word(at)) {
    const uint64_t slot = (at - start) / size;
    if (slot >= is_free.size() || is_free[slot]) return;
    is_free[slot] = true;
  }
}

std::vector<uint64_t> AlignedResident(const WalkContext& context, uint64_t alignment) {
  std::vector<uint64_t> addresses;
  for (const AddressRange& piece : context.areas.UnclaimedAnonymous()) {
    for (const AddressRange& run : context.image.ResidentRuns(piece)) {
      for (uint64_t at = AlignUp(run.start, alignment); at < run.end; at += alignment)
        addresses.push_back(at);
    }
  }
  return addresses;
}

void SortBlocks(std::vector<AddressRange>& blocks) {
  const auto rest = std::ranges::is_sorted_until(blocks, {}, &AddressRange::start);
  std::ranges::sort(rest, blocks.end(), {}, &AddressRange::start);
  std::ranges::inplace_merge(blocks, rest, {}, &AddressRange::start);
}

Heaps WalkHeaps(const WalkContext& context) {
  Heaps heaps;
  // glibc's goes last, since it searches what the others leave for blocks in mappings of their own.
  for (const auto walk : {WalkJemalloc, WalkMimalloc, WalkTcmalloc, WalkMusl, WalkGlibc}) {
    walk(context, heaps);
    SortBlocks(heaps.blocks);
  }
  // Memory that changed hands during the walk may have been seen twice.
  uint64_t reach = 0;
  size_t kept = 0;
  for (const AddressRange& block : heaps.blocks) {
    if (block.start < reach || block.size() == 0) continue;
    reach = block.end;
    heaps.blocks[kept++] = block;
  }
  heaps.blocks.resize(kept);
  return heaps;
}

}  // namespace seep
