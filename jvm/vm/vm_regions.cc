#include "jvm/vm/vm_regions.h"

#include "interpose/base/system.h"

namespace seep::jvm {
namespace {

// The JVM never frees the objects behind these. Addresses locate static fields.
struct RegionPlaces {
  std::optional<uintptr_t> heap_address, reserved, region_start, region_words;
  std::optional<uintptr_t> code_low_address, code_high_address;
  // JDK 8 has one code heap, and no bounds.
  std::optional<uintptr_t> code_heap_address, memory, low_boundary, high_boundary;
};
constinit RegionPlaces region_places;

Region JavaHeap() {
  const bool is_known = region_places.heap_address && region_places.reserved &&
                        region_places.region_start && region_places.region_words;
  const uintptr_t heap = is_known ? Load<uintptr_t>(*region_places.heap_address) : 0;
  if (heap == 0) return {};
  const auto start = Load<uintptr_t>(heap + *region_places.reserved + *region_places.region_start);
  const auto words = Load<uintptr_t>(heap + *region_places.reserved + *region_places.region_words);
  return {start, start + words * sizeof(uintptr_t), format::Part::kJavaHeap};
}

Region CodeCache() {
  if (region_places.code_low_address && region_places.code_high_address) {
    return {Load<uintptr_t>(*region_places.code_low_address),
            Load<uintptr_t>(*region_places.code_high_address), format::Part::kCodeCache};
  }
  const bool is_known = region_places.code_heap_address && region_places.memory &&
                        region_places.low_boundary && region_places.high_boundary;
  const uintptr_t heap = is_known ? Load<uintptr_t>(*region_places.code_heap_address) : 0;
  if (heap == 0) return {};
  return {Load<uintptr_t>(heap + *region_places.memory + *region_places.low_boundary),
          Load<uintptr_t>(heap + *region_places.memory + *region_places.high_boundary),
          format::Part::kCodeCache};
}

size_t List(std::span<Region> regions) {
  size_t count = 0;
  for (const Region& region : {JavaHeap(), CodeCache()}) {
    if (region.start != 0 && region.end > region.start) regions[count++] = region;
  }
  return count;
}

}  // namespace

void StartRegions(const VmStructs& structs) {
  region_places = {.heap_address = structs.Field("Universe", "_collectedHeap"),
                   .reserved = structs.Field("CollectedHeap", "_reserved"),
                   .region_start = structs.Field("MemRegion", "_start"),
                   .region_words = structs.Field("MemRegion", "_word_size"),
                   .code_low_address = structs.Field("CodeCache", "_low_bound"),
                   .code_high_address = structs.Field("CodeCache", "_high_bound"),
                   .code_heap_address = structs.Field("CodeCache", "_heap"),
                   .memory = structs.Field("CodeHeap", "_memory"),
                   .low_boundary = structs.Field("VirtualSpace", "_low_boundary"),
                   .high_boundary = structs.Field("VirtualSpace", "_high_boundary")};
  recorder->set_regions(List);
}

}  // namespace seep::jvm
