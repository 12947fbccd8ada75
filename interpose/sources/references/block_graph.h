// The sampled blocks of one moment, and the pointers to them that a scan comes across. A block that
// is reached through other sampled blocks counts as held by whatever holds the first of those.
// Only the worker uses it.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "interpose/collect/tables.h"
#include "interpose/format/records.h"

namespace seep {

class BlockGraph {
 public:
  struct Node {
    uintptr_t start;
    uintptr_t end;
    uintptr_t root;  // where the pointer is that holds it
    uint64_t bytes;  // that the sample stands for
    uint32_t series;
    uint32_t link;  // the last node seen to point here; in FinishPass(), the next to visit
    uint8_t rank;   // of its best pointer; the lowest wins
    bool has_parent;
    bool is_freed;

    format::Referrer referrer() const;
  };

  explicit BlockGraph(SharedTables& tables) : tables_(tables) {}
  BlockGraph(const BlockGraph&) = delete;
  BlockGraph& operator=(const BlockGraph&) = delete;
  ~BlockGraph();

  // Copies the live blocks, and fails if the arena has no room for that. `is_libc` says that they
  // come from the C library's malloc.
  [[nodiscard]] bool Collect(bool is_libc);

  // `words` are a copy of the memory at `address`. Within a pass, addresses must rise.
  void Search(uintptr_t address, std::span<const uintptr_t> words, format::Referrer referrer);

  // The same for pointers in packed structures.
  void SearchUnaligned(uintptr_t address, std::span<const uintptr_t> words,
                       format::Referrer referrer);

  // Ends a pass. Returns whether any block is not held; a further pass looks for those alone.
  bool FinishPass();

  std::span<Node> nodes() { return {nodes_, count_}; }

 private:
  struct Edge {
    uint32_t from;
    uint32_t to;
  };

  // One bit for each granule that a wanted block touches, modulo the size.
  template <int kGranuleBits>
  class Filter {
   public:
    void Add(uintptr_t start, uintptr_t end);
    bool MayContain(uintptr_t address) const {
      const uintptr_t bit = address >> kGranuleBits;
      return (words_[bit / 64 % kWords] >> bit % 64 & 1) != 0;
    }

   private:
    static constexpr size_t kWords = 1 << 16;
    std::array<uint64_t, kWords> words_;
  };

  struct Index {
    Filter<6> small;
    Filter<12> large;
    std::array<uint32_t, 1 << 16> last_found;  // by the address, in units of 64 KiB
  };

  void IndexWanted();
  Node* Find(uintptr_t pointer);
  void SearchWithin(uintptr_t address, std::span<const uintptr_t> words, format::Referrer referrer,
                    const Node* parent);
  void NoteEdge(const Node& from, Node& to);
  void Propagate(Node& first);
  size_t MappedBytes() const;

  SharedTables& tables_;
  Index* index_ = nullptr;  // the start of the one mapping
  Node* nodes_ = nullptr;
  Edge* edges_ = nullptr;  // in order of `from`
  size_t count_ = 0;
  size_t capacity_ = 0;
  size_t edge_count_ = 0;
  uintptr_t lowest_ = 0;
  uintptr_t span_ = 0;
  bool is_libc_ = false;
};

}  // namespace seep
