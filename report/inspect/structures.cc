#include "report/inspect/structures.h"

#include <array>

namespace seep {
namespace {

using Words = std::span<const uint64_t>;

// deflate.h: the stream, a status, the pending buffer and its size, which is a power of two.
bool IsDeflateState(const BlockIndex& blocks, const AddressRange&, Words words) {
  constexpr std::array<uint32_t, 8> kStatuses = {42, 57, 69, 73, 91, 103, 113, 666};
  const std::optional<BlockId> pending = blocks.Find(words[2]);
  return std::ranges::count(kStatuses, static_cast<uint32_t>(words[1])) > 0 && pending &&
         words[4] - words[2] <= blocks[*pending].size();
}

// inflate.h, since 1.2.9: the stream, and a mode from a range that was chosen to be unlikely.
bool IsInflateState(const BlockIndex&, const AddressRange&, Words words) {
  const auto mode = static_cast<uint32_t>(words[1]);
  return words[0] != 0 && words[0] < kAddressLimit && mode >= 16180 && mode <= 16211;
}

// zstd_cwksp.h: the start and the end of a workspace, and four marks within it, two of them in
// order.
bool IsZstdCompressor(const BlockIndex& blocks, const AddressRange&, Words words) {
  constexpr uint64_t kSmallestWorkspace = 8 << 10;
  for (size_t at = 0; at + 6 <= words.size(); ++at) {
    const AddressRange space{words[at], words[at + 1] + 1};
    if (space.size() < kSmallestWorkspace || words[at + 2] <= space.start ||
        words[at + 2] > words[at + 3] || words[at + 3] > words[at + 5] ||
        !space.Contains(words[at + 4]) || !space.Contains(words[at + 5])) {
      continue;
    }
    // The context also points to the first object in the workspace.
    const std::optional<BlockId> block = blocks.FindStart(space.start);
    if (block && space.end - 1 <= blocks[*block].end && std::ranges::count(words, space.start) > 1)
      return true;
  }
  return false;
}

// zstd_decompress_internal.h: pointers to four tables, and then the tables. The Huffman table
// follows three of 513, 257 and 513 words.
bool IsZstdDecompressor(const BlockIndex&, const AddressRange& block, Words words) {
  return words[3] == block.start + (4 + 513 + 257 + 513) * kWordBytes;
}

constexpr auto kStructures = std::to_array<KnownStructure>({
    {"zlib deflate stream", 5800, 6656, IsDeflateState},
    {"zlib inflate stream", 7100, 8192, IsInflateState},
    {"zstd compression context", 1000, 6656, IsZstdCompressor},
    {"zstd decompression context", 90 << 10, 200 << 10, IsZstdDecompressor},
});

}  // namespace

std::span<const KnownStructure> KnownStructures() { return kStructures; }

}  // namespace seep
