#include "report/inspect/java_heap/metaspace.h"

namespace seep {

std::map<uint64_t, LoaderSize> ClaimMetaspace(const VmTables& tables, const JavaClasses& classes,
                                              const MemoryImage& image, RandomReader& memory,
                                              AreaMap& areas) {
  // The JVM commits metaspace in steps of this size.
  constexpr uint64_t kGranuleBytes = 64 << 10;
  const uint64_t constants = tables.Field("InstanceKlass::_constants");
  const uint64_t methods = tables.Field("InstanceKlass::_methods");

  std::map<uint64_t, LoaderSize> sizes;
  std::vector<std::pair<uint64_t, uint64_t>> owners;  // an address, and its loader
  for (const JavaClass& type : classes.all()) {
    if (type.loader_data == 0) continue;
    ++sizes[type.loader_data].classes;
    owners.emplace_back(type.address, type.loader_data);
    owners.emplace_back(memory.Word(type.address + constants), type.loader_data);
    const uint64_t array = memory.Word(type.address + methods);
    for (uint64_t left = memory.Get<uint16_t>(array); left > 0; --left)
      owners.emplace_back(memory.Word(array + left * kWordBytes), type.loader_data);
  }
  std::ranges::sort(owners);

  // Metaspace fills each of its reservations from the start, and what lies above the part in use is
  // inaccessible. Below it may be another mapping that the kernel has joined to it.
  for (const AddressRange& piece : areas.UnclaimedAnonymous()) {
    auto owner = std::ranges::lower_bound(owners, std::pair(piece.start, uint64_t{0}));
    if (owner == owners.end() || owner->first >= piece.end) continue;
    uint64_t end = piece.start;
    const uint64_t start = std::max(piece.start, AlignDown(owner->first, kGranuleBytes));
    for (; owner != owners.end() && owner->first < piece.end; ++owner) {
      const uint64_t next = owner + 1 == owners.end() ? kAddressLimit : owner[1].first;
      end = std::min({next, piece.end, owner->first + kGranuleBytes});
      sizes[owner->second].resident += image.ResidentBytes({owner->first, end});
    }
    // Profiles of methods come after the last class, up to the size of the largest chunk.
    constexpr uint64_t kLargestChunk = 16 << 20;
    areas.Claim({start, std::min(piece.end, end + kLargestChunk)}, Breakdown::kMetaspace);
  }
  return sizes;
}

}  // namespace seep
