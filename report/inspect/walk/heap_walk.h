// Finds the blocks in use in the heaps of an image. The heaps may move meanwhile, or be damaged, so
// each step of a walk is checked, and what fails is counted as unread.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "report/inspect/image/area_map.h"
#include "report/inspect/image/loaded_modules.h"
#include "report/inspect/image/readers.h"
#include "report/model/inspection.h"

namespace seep {

// The allocators' memory is claimed as this part, from which the ledger then takes what is in use.
inline constexpr Breakdown::Part kAllocatorsPart = Breakdown::kAllocatorRetained;

// What each walker reads from.
struct WalkContext {
  const MemoryImage& image;
  const LoadedModules& modules;
  AreaMap& areas;
  SequentialReader& in_order;
  RandomReader& at_random;
};

struct Heaps {
  std::vector<AddressRange> blocks;  // in order, and apart; each with its usable size
  std::vector<std::string> allocators;
  uint64_t header_bytes = 0;  // of the blocks in use
  // Parts of heaps that could not be walked. They may hold pointers.
  std::vector<AddressRange> unread;
  // What an allocator counts as its own, but was not found.
  uint64_t unfound_bytes = 0;
  // An allocator's variables that point to free blocks, or between blocks.
  std::vector<AddressRange> bookkeeping;
  std::map<uint64_t, Inspection::SizeClass> size_classes;

  // Adds a run of `count` slots of one size, of which `is_free` tells the unused ones.
  void AddSlab(uint64_t start, uint64_t size, uint64_t count, const std::vector<bool>& is_free);
};

// Walks the heaps of every allocator that it knows, and claims their memory.
Heaps WalkHeaps(const WalkContext& context);

// Each of these does nothing if its allocator has no heap in the image.
void WalkGlibc(const WalkContext& context, Heaps& heaps);
void WalkMusl(const WalkContext& context, Heaps& heaps);
void WalkJemalloc(const WalkContext& context, Heaps& heaps);
void WalkTcmalloc(const WalkContext& context, Heaps& heaps);
void WalkMimalloc(const WalkContext& context, Heaps& heaps);

// Marks the slots of a slab that are on a list through their first words.
void MarkFreeList(RandomReader& memory, uint64_t head, uint64_t start, uint64_t size,
                  std::vector<bool>& is_free);

// Returns the addresses in unclaimed memory that are multiples of `alignment`, and resident.
std::vector<uint64_t> AlignedResident(const WalkContext& context, uint64_t alignment);

// Sorts blocks of which the first part is in order already.
void SortBlocks(std::vector<AddressRange>& blocks);

}  // namespace seep
