// The pointers between blocks, and the search through them for what holds each block.
//
// Any aligned word that points into a block counts as a pointer, so a block may seem held when it
// is not, but never lost when it is not. A pointer to the start of a block is less often chance
// than one into its middle, or one in a buffer of text or a vector's spare room, so all of those
// are followed first.
#pragma once

#include <deque>

#include "report/inspect/block_kinds.h"

namespace seep {

class ReferenceGraph {
 public:
  // Reads every block once, and has `kinds` recognise it.
  ReferenceGraph(const MemoryImage& image, const BlockIndex& blocks, BlockKinds& kinds,
                 HolderTree& holders);

  // Takes note if these words are a std::vector. What lies past its last element is stale.
  void NoteVector(uint64_t begin, uint64_t end, uint64_t capacity_end) {
    if (begin <= end && end < capacity_end && capacity_end - end >= kLeastSpareBytes &&
        blocks_.MayHold(begin))
      AddSpare(begin, end, capacity_end);
  }
  // Returns whether a root with this word would lead to a block that has no holder yet.
  bool LeadsToNew(uint64_t word) const;
  // Returns the block, if the root is the first to point to its start.
  std::optional<BlockId> AddRoot(uint64_t word, HolderTree::Id holder, bool is_certain = false);
  // Gives a holder to all that the roots so far lead to through the starts of blocks.
  void FollowStarts();
  // The same through any pointer.
  void FollowAll();
  // Returns the blocks without a holder from which a large structure hangs, or that are large.
  std::vector<BlockId> HeadsOfLargeRests();
  // Gives the remaining blocks a path from `root`. It begins at those that no other one points to.
  void HoldTheRest(HolderTree::Id root);

  HolderTree::Id HolderOf(BlockId block) const { return holder_of_[block]; }
  // Returns a hash of the block's first bytes.
  uint32_t FingerprintOf(BlockId block) const { return fingerprints_[block]; }

 private:
  static constexpr uint64_t kLeastSpareBytes = 512;

  struct Edge {
    uint32_t block : 31;
    uint32_t is_inner : 1;
  };

  void AddSpare(uint64_t begin, uint64_t end, uint64_t capacity_end);
  std::optional<Edge> EdgeFor(uint64_t word) const;
  template <typename Visit>
  void ForEachEdge(BlockId block, Visit visit);
  std::vector<bool> FindPointedToAmongRest();
  bool Follow(Edge edge, HolderTree::Id holder);

  const BlockIndex& blocks_;
  const BlockKinds& kinds_;
  HolderTree& holders_;
  SequentialReader reader_;
  // The edges of small blocks, while there is room. The others are read when they are needed.
  std::deque<Edge> edges_;
  std::vector<uint32_t> edge_ends_;
  std::vector<bool> is_stored_;
  FlatMap<BlockId, uint64_t> spare_starts_;
  std::vector<uint32_t> fingerprints_;
  std::vector<HolderTree::Id> holder_of_;
  std::vector<HolderTree::Id> inner_holder_of_;
  std::deque<BlockId> queue_;
  std::deque<BlockId> inner_queue_;
};

}  // namespace seep
