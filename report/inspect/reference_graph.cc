#include "report/inspect/reference_graph.h"

#include <string_view>

namespace seep {
namespace {

constexpr uint64_t kLargestStored = 16 << 10;
constexpr size_t kMostStoredEdges = 48 << 20;
// A pointer past a header of this size, as a wrapper around malloc adds, counts as one to the
// start.
constexpr uint64_t kLongestBlockHeader = 32;
constexpr size_t kFingerprintWords = 8;
constexpr size_t kWordsWithVectors = 32;
constexpr size_t kBlocksPerPrefetch = 32;

}  // namespace

ReferenceGraph::ReferenceGraph(const MemoryImage& image, const BlockIndex& blocks,
                               BlockKinds& kinds, HolderTree& holders)
    : blocks_(blocks),
      kinds_(kinds),
      holders_(holders),
      reader_(image),
      is_stored_(blocks.size()),
      holder_of_(blocks.size()),
      inner_holder_of_(blocks.size()) {
  edge_ends_.reserve(blocks.size());
  fingerprints_.reserve(blocks.size());
  for (BlockId block = 0; block < blocks.size(); ++block) {
    if (block % kBlocksPerPrefetch == 0 && block + kBlocksPerPrefetch <= blocks.size()) {
      const AddressRange run{blocks[block].start, blocks[block + kBlocksPerPrefetch - 1].end};
      if (run.size() <= kBlocksPerPrefetch * kSmallestPageBytes / 4)
        blocks.Prefetch(reader_.Words(run.start, run.size() / kWordBytes));
    }
    const uint64_t size = blocks[block].size();
    const bool is_small = size <= kLargestStored;
    const std::span words =
        reader_.Words(blocks[block].start, (is_small ? size : kSmallestPageBytes / 4) / kWordBytes);
    kinds.Recognise(block, words);
    for (size_t at = 2; at < std::min(words.size(), kWordsWithVectors); ++at)
      NoteVector(words[at - 2], words[at - 1], words[at]);
    fingerprints_.push_back(static_cast<uint32_t>(
        std::hash<std::string_view>()({reinterpret_cast<const char*>(words.data()),
                                       std::min(words.size(), kFingerprintWords) * kWordBytes})));
    if (is_small && edges_.size() < kMostStoredEdges) {
      is_stored_[block] = true;
      for (const uint64_t word : words) {
        if (!blocks.MayHold(word) || blocks[block].Contains(word)) continue;
        if (const std::optional<Edge> edge = EdgeFor(word)) edges_.push_back(*edge);
      }
    }
    edge_ends_.push_back(static_cast<uint32_t>(edges_.size()));
  }
  kinds.Finish();
}

void ReferenceGraph::AddSpare(uint64_t begin, uint64_t end, uint64_t capacity_end) {
  const std::optional<BlockId> block = blocks_.FindStart(begin);
  if (!block || capacity_end > blocks_[*block].end) return;
  uint64_t& start = spare_starts_[*block];
  start = std::max(start, end);
}

std::optional<ReferenceGraph::Edge> ReferenceGraph::EdgeFor(uint64_t word) const {
  const std::optional<BlockId> block = blocks_.Find(word);
  if (!block) return std::nullopt;
  // glibc's links between free chunks point to the last word of the block before them, and stay
  // behind in blocks that are used again.
  const AddressRange& range = blocks_[*block];
  const bool is_inner = word - range.start > kLongestBlockHeader ||
                        (word != range.start && word + kWordBytes == range.end);
  return Edge{*block, is_inner ? 1U : 0U};
}

template <typename Visit>
void ReferenceGraph::ForEachEdge(BlockId block, Visit visit) {
  const auto spare = spare_starts_.find(block);
  const uint64_t spare_start = spare == spare_starts_.end() ? kAddressLimit : spare->second;
  if (is_stored_[block] && spare_start == kAddressLimit) {
    std::for_each(edges_.begin() + (block == 0 ? 0 : edge_ends_[block - 1]),
                  edges_.begin() + edge_ends_[block], visit);
    return;
  }
  reader_.ForEachWord(blocks_[block], [&](uint64_t address, uint64_t word) {
    if (!blocks_.MayHold(word)) return;
    std::optional<Edge> edge = EdgeFor(word);
    if (!edge || edge->block == block) return;
    if (address >= spare_start) edge->is_inner = 1;
    visit(*edge);
  });
}

bool ReferenceGraph::Follow(Edge edge, HolderTree::Id holder) {
  const BlockId block = edge.block;
  if (holder_of_[block] != HolderTree::kNone) return false;
  if (edge.is_inner == 0) {
    holder_of_[block] = holder;
    queue_.push_back(block);
  } else if (inner_holder_of_[block] == HolderTree::kNone) {
    inner_holder_of_[block] = holder;
    inner_queue_.push_back(block);
  }
  return edge.is_inner == 0;
}

bool ReferenceGraph::LeadsToNew(uint64_t word) const {
  const std::optional<BlockId> block = blocks_.Find(word);
  return block && holder_of_[*block] == HolderTree::kNone;
}

std::optional<BlockId> ReferenceGraph::AddRoot(uint64_t word, HolderTree::Id holder,
                                               bool is_certain) {
  std::optional<Edge> edge = EdgeFor(word);
  if (edge && is_certain) edge->is_inner = 0;
  return edge && Follow(*edge, holder) ? std::optional<BlockId>(+edge->block) : std::nullopt;
}

void ReferenceGraph::FollowStarts() {
  for (; !queue_.empty(); queue_.pop_front()) {
    const BlockId block = queue_.front();
    const BlockKind& kind = kinds_[kinds_.Of(block)];
    HolderTree::Id below = HolderTree::kNone;
    ForEachEdge(block, [&](Edge edge) {
      if (holder_of_[edge.block] != HolderTree::kNone) return;
      if (below == HolderTree::kNone) below = holders_.Step(holder_of_[block], kind.step);
      // A structure's owner may have the address of a lesser block, which leads to the main one.
      if (kind.has_stale_words && !kinds_.IsPartOf(block, edge.block)) edge.is_inner = 1;
      Follow(edge, below);
    });
  }
}

void ReferenceGraph::FollowAll() {
  for (FollowStarts(); !inner_queue_.empty(); FollowStarts()) {
    for (; !inner_queue_.empty(); inner_queue_.pop_front())
      Follow({inner_queue_.front(), 0}, inner_holder_of_[inner_queue_.front()]);
  }
}

std::vector<bool> ReferenceGraph::FindPointedToAmongRest() {
  std::vector<bool> is_pointed_to(blocks_.size());
  for (BlockId block = 0; block < blocks_.size(); ++block) {
    if (holder_of_[block] != HolderTree::kNone) continue;
    ForEachEdge(block, [&](Edge edge) {
      if (edge.is_inner == 0) is_pointed_to[edge.block] = true;
    });
  }
  return is_pointed_to;
}

std::vector<BlockId> ReferenceGraph::HeadsOfLargeRests() {
  constexpr uint64_t kLargeBytes = 1 << 20;
  const std::vector<bool> is_pointed_to = FindPointedToAmongRest();
  std::vector<bool> is_weighed(blocks_.size());
  std::vector<BlockId> pending;
  const auto add = [&](BlockId block) {
    if (holder_of_[block] != HolderTree::kNone || is_weighed[block]) return;
    is_weighed[block] = true;
    pending.push_back(block);
  };
  std::vector<BlockId> heads;
  for (const bool is_in_cycle : {false, true}) {
    for (BlockId head = 0; head < blocks_.size(); ++head) {
      if (is_pointed_to[head] != is_in_cycle) continue;
      uint64_t bytes = 0;
      for (add(head); !pending.empty();) {
        const BlockId block = pending.back();
        pending.pop_back();
        bytes += blocks_[block].size();
        ForEachEdge(block, [&](Edge edge) {
          if (edge.is_inner == 0) add(edge.block);
        });
      }
      if (bytes >= kLargeBytes) heads.push_back(head);
    }
  }
  return heads;
}

void ReferenceGraph::HoldTheRest(HolderTree::Id root) {
  const std::vector<bool> is_pointed_to = FindPointedToAmongRest();
  for (BlockId block = 0; block < blocks_.size(); ++block) {
    if (!is_pointed_to[block]) Follow({block, 0}, root);
  }
  FollowStarts();
  // What is left lies in cycles, or below them.
  for (BlockId block = 0; block < blocks_.size(); ++block) {
    if (Follow({block, 0}, root)) FollowStarts();
  }
  inner_queue_.clear();
}

}  // namespace seep
