#include "report/inspect/walk/platform/arenas_glibc.h"

#include <set>

#include "interpose/platform/malloc_glibc.h"

namespace seep::glibc {
namespace {

// From malloc/malloc.c. These are offsets from the field `top`.
constexpr uint64_t kBinCount = 127;
constexpr uint64_t kFirstBin = 2 * kWordBytes;
constexpr uint64_t kBinBytes = 2 * kWordBytes;
constexpr uint64_t kLastBin = kFirstBin + (kBinCount - 1) * kBinBytes;
constexpr uint64_t kNextArena = kLastBin + kBinBytes + 2 * kWordBytes;
// The offset of `top` itself: from 2.27 on, before that, and without the fast bins, as from 2.43
// on.
constexpr std::array<uint64_t, 3> kTopOffsets = {96, 88, 8};

// A bin is the two links of a chunk that would begin two words earlier. An empty one points there.
bool IsEmptyLink(uint64_t bin, uint64_t link) { return link == bin - kBinBytes; }

// No size belongs to the last bin, so it is always empty.
bool HasBins(RandomReader& memory, uint64_t top_field) {
  size_t mismatches = 0;
  for (uint64_t bin = top_field + kLastBin; bin >= top_field + kFirstBin; bin -= kBinBytes) {
    const uint64_t forward = memory.Word(bin);
    const uint64_t back = memory.Word(bin + kWordBytes);
    if (forward == 0 || back == 0) return false;
    if (bin == top_field + kLastBin && !IsEmptyLink(bin, forward)) return false;
    mismatches += IsEmptyLink(bin, forward) != IsEmptyLink(bin, back) ? 1 : 0;
  }
  return mismatches <= 2;  // a thread may be in the middle of a change
}

// Up to two fields lie between `next` and the pair of system_mem and its maximum, by the release.
std::optional<Arena> ReadArena(RandomReader& memory, uint64_t start, uint64_t top_offset) {
  constexpr uint64_t kLeastBytes = 4096;
  constexpr uint64_t kMostBytes = uint64_t{1} << 44;
  constexpr uint32_t kNotContiguous = 2;
  const uint64_t top_field = start + top_offset;
  if (start >= kAddressLimit || !HasBins(memory, top_field)) return std::nullopt;
  for (uint64_t word = 1; word <= 3; ++word) {
    const uint64_t field = top_field + kNextArena + word * kWordBytes;
    const uint64_t bytes = memory.Word(field);
    const uint64_t most = memory.Word(field + kWordBytes);
    if (bytes < kLeastBytes || bytes > most || most >= kMostBytes) continue;
    return Arena{{start, field + 2 * kWordBytes},
                 top_field,
                 bytes,
                 false,
                 (memory.Get<uint32_t>(start + sizeof(int)) & kNotContiguous) == 0};
  }
  return std::nullopt;
}

// Returns the arenas, or none unless `next` leads through them and back to the first. An arena that
// cannot be read, as in a core file that was cut off, leaves the others.
std::vector<Arena> ReadRing(RandomReader& memory, uint64_t top_field, uint64_t top_offset) {
  constexpr size_t kMostArenas = 1 << 16;
  const uint64_t main = top_field - top_offset;
  std::vector<Arena> ring;
  std::set<uint64_t> seen;
  for (uint64_t at = main; seen.insert(at).second && seen.size() < kMostArenas;
       at = memory.Word(at + top_offset + kNextArena)) {
    const std::optional<Arena> arena = ReadArena(memory, at, top_offset);
    const bool is_in_heap = at % kHeapBytes < kSmallestPageBytes && !ring.empty();
    if (!arena && is_in_heap && memory.Word(at + top_offset + kLastBin) == 0) break;
    if (!arena) return {};
    ring.push_back(*arena);
  }
  ring[0].is_main = true;
  return ring;
}

}  // namespace

std::vector<Arena> FindArenas(const WalkContext& context) {
  std::vector<Arena> arenas;
  const bool is_static =
      context.modules.Named("libc.so") == nullptr && context.modules.Named("libc-2.") == nullptr;
  for (const LoadedModule& module : context.modules.all()) {
    if (!is_static && !module.name.starts_with("libc.so") && !module.name.starts_with("libc-2."))
      continue;
    std::vector<uint64_t> candidates;
    for (const AddressRange& data : module.data) {
      context.in_order.ForEachWord(data, [&](uint64_t address, uint64_t word) {
        if (IsEmptyLink(address, word)) candidates.push_back(address - kLastBin);
      });
    }
    // Any empty bin looks like the last, so the highest is tried first.
    std::vector<Arena> ring;
    for (auto top = candidates.rbegin(); top != candidates.rend() && ring.empty(); ++top) {
      for (const uint64_t offset : kTopOffsets) {
        if (ring.empty()) ring = ReadRing(context.at_random, *top, offset);
      }
    }
    arenas.insert(arenas.end(), ring.begin(), ring.end());
  }
  return arenas;
}

// malloc_par has mmapped_mem and its maximum before sbrk_base. Up to 2.23 a zero lies between.
std::optional<uint64_t> CountMappedBytes(const WalkContext& context, const Arena& main,
                                         uint64_t first_byte) {
  const LoadedModule* module = context.modules.At(main.start);
  std::optional<uint64_t> count;
  for (const AddressRange& data : module != nullptr ? module->data : std::vector<AddressRange>()) {
    context.in_order.ForEachWord(data, [&](uint64_t address, uint64_t word) {
      if (word != first_byte || main.Contains(address) || count) return;
      RandomReader& memory = context.at_random;
      uint64_t maximum = address - kWordBytes;
      if (memory.Word(maximum) == 0 && memory.Word(maximum - kWordBytes) != 0)
        maximum -= kWordBytes;
      const uint64_t most = memory.Word(maximum);
      const uint64_t bytes = memory.Word(maximum - kWordBytes);
      if (bytes <= most && most < first_byte && (bytes | most) % kSmallestPageBytes == 0 &&
          most > 0)
        count = bytes;
    });
  }
  return count;
}

}  // namespace seep::glibc
