#include "interpose/sources/references/block_graph.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "interpose/base/arena.h"
#include "interpose/base/platform/libc.h"
#include "interpose/collect/sampling_math.h"
#include "interpose/platform/cpu.h"
#include "interpose/sources/references/jemalloc_metadata.h"

namespace seep {
namespace {

using format::Referrer;

// The kinds of referrer, best first. A stack comes last, since its dead part is full of pointers
// that once were in use.
constexpr std::array kByRank = {Referrer::kGlobal, Referrer::kJavaHeap, Referrer::kHeap,
                                Referrer::kMapping, Referrer::kStack};
// A pointer into the middle of a block is more often stale or an accident, and ranks below all
// others.
constexpr uint8_t kInterior = kByRank.size();
constexpr uint8_t kUnranked = 2 * kInterior;

constexpr uint32_t kNoNode = UINT32_MAX;
constexpr size_t kSlotsPerLock = 512;
constexpr size_t kLargestSmallBlock = 2048;
constexpr uintptr_t kWord = sizeof(uintptr_t);
uint8_t RankOf(Referrer referrer) { return std::ranges::find(kByRank, referrer) - kByRank.begin(); }

size_t EdgeCapacity(size_t nodes) { return 2 * nodes + (1 << 17); }

void NotePointer(BlockGraph::Node& node, uint8_t rank, uintptr_t root) {
  if (rank >= node.rank) return;
  node.rank = rank;
  node.root = root;
}

}  // namespace

Referrer BlockGraph::Node::referrer() const {
  if (rank != kUnranked) return kByRank[rank % kInterior];
  return has_parent ? Referrer::kLostBlock : Referrer::kNothing;
}

template <int kGranuleBits>
void BlockGraph::Filter<kGranuleBits>::Add(uintptr_t start, uintptr_t end) {
  const uintptr_t first = start >> kGranuleBits;
  const uintptr_t last = std::min((end - 1) >> kGranuleBits, first + 64 * kWords);
  for (uintptr_t bit = first; bit <= last; ++bit)
    words_[bit / 64 % kWords] |= uint64_t{1} << bit % 64;
}

size_t BlockGraph::MappedBytes() const {
  return sizeof(Index) + capacity_ * sizeof(Node) + EdgeCapacity(capacity_) * sizeof(Edge);
}

BlockGraph::~BlockGraph() { arena::Unmap(index_, MappedBytes()); }

bool BlockGraph::Collect(bool is_libc) {
  is_libc_ = is_libc;
  if (const auto tables = tables_.LockToRead()) {
    capacity_ = tables->blocks.size() * 9 / 8 + kSlotsPerLock;
  }
  index_ = static_cast<Index*>(arena::Map(MappedBytes(), arena::Priority::kEssential));
  if (index_ == nullptr) return false;
  nodes_ = reinterpret_cast<Node*>(index_ + 1);
  edges_ = reinterpret_cast<Edge*>(nodes_ + capacity_);

  const auto add = [this](uintptr_t address, const Block& block) {
    if (count_ == capacity_) return;
    nodes_[count_++] = {.start = address,
                        .end = address + std::max<uint64_t>(block.size, 1),
                        .bytes = Weigh(block.size, block.interval).amount,
                        .series = static_cast<uint32_t>(block.series),
                        .link = kNoNode,
                        .rank = kUnranked};
  };
  for (size_t first = 0;; first += kSlotsPerLock) {
    const auto tables = tables_.LockToRead();
    if (!tables || !tables->blocks.VisitSlots(first, kSlotsPerLock, add)) break;
  }
  // The table has changed meanwhile, so a block may appear twice, or overlap one that was freed.
  std::ranges::sort(nodes(), {}, &Node::start);
  const auto overlap = [](const Node& one, const Node& next) { return next.start < one.end; };
  count_ = std::unique(nodes_, nodes_ + count_, overlap) - nodes_;
  IndexWanted();
  return true;
}

void BlockGraph::IndexWanted() {
  arena::Wipe(index_, sizeof(Index));
  lowest_ = span_ = edge_count_ = 0;
  for (Node& node : nodes()) {
    node.link = kNoNode;
    if (node.rank != kUnranked) continue;
    if (span_ == 0) lowest_ = node.start;
    span_ = node.end - lowest_;
    if (node.end - node.start <= kLargestSmallBlock) {
      index_->small.Add(node.start, node.end);
    } else {
      index_->large.Add(node.start, node.end);
    }
  }
}

BlockGraph::Node* BlockGraph::Find(uintptr_t pointer) {
  uint32_t& last = index_->last_found[(pointer >> 16) % index_->last_found.size()];
  if (pointer - nodes_[last].start >= nodes_[last].end - nodes_[last].start) {
    // Written so that it compiles without a branch, which would be mispredicted half the time.
    const Node* first = nodes_;
    for (size_t count = count_; count > 1; count -= count / 2) {
      first += first[count / 2].start <= pointer ? count / 2 : 0;
    }
    if (pointer >= first->end) return nullptr;
    last = first - nodes_;
  }
  Node& node = nodes_[last];
  const bool is_allocators = is_libc_ ? MayBeLibcFreeListLink(pointer, node.end)
                                      : MayBeJemallocsLeafKey(pointer, node.end - node.start);
  return is_allocators && pointer != node.start ? nullptr : &node;
}

void BlockGraph::NoteEdge(const Node& from, Node& to) {
  const auto parent = static_cast<uint32_t>(&from - nodes_);
  if (&from == &to || to.rank == 0 || to.link == parent) return;
  to.link = parent;
  to.has_parent = true;
  if (edge_count_ == EdgeCapacity(capacity_))
    return NotePointer(to, kInterior + RankOf(Referrer::kHeap), 0);
  edges_[edge_count_++] = {parent, static_cast<uint32_t>(&to - nodes_)};
}

void BlockGraph::SearchWithin(uintptr_t address, std::span<const uintptr_t> words,
                              Referrer referrer, const Node* parent) {
  const uint8_t rank = RankOf(referrer);
  const Index& index = *index_;
  const uintptr_t lowest = lowest_;
  const uintptr_t span = span_;
  for (const uintptr_t& tagged : words) {
    // Runtimes and lock-free containers keep tags and counters in the high bits.
    const uintptr_t word = tagged & kAddressMask;
    if (word - lowest >= span || !(index.small.MayContain(word) || index.large.MayContain(word)))
      continue;
    Node* node = Find(word);
    if (node == nullptr) continue;
    if (parent != nullptr) {
      NoteEdge(*parent, *node);
    } else {
      NotePointer(*node, rank + (word == node->start ? 0 : kInterior),
                  address + (&tagged - words.data()) * kWord);
    }
  }
}

void BlockGraph::Search(uintptr_t address, std::span<const uintptr_t> words, Referrer referrer) {
  const Node* next = std::upper_bound(nodes_, nodes_ + count_, address,
                                      [](uintptr_t at, const Node& node) { return at < node.end; });
  while (!words.empty()) {
    const bool has_next = next != nodes_ + count_;
    const bool is_inside = has_next && next->start <= address;
    const uintptr_t end = !has_next ? UINTPTR_MAX : is_inside ? next->end : next->start;
    const size_t count = std::min<size_t>((end - address - 1) / kWord + 1, words.size());
    SearchWithin(address, words.first(count), referrer, is_inside ? next++ : nullptr);
    words = words.subspan(count);
    address += count * kWord;
  }
}

void BlockGraph::SearchUnaligned(uintptr_t address, std::span<const uintptr_t> words,
                                 Referrer referrer) {
  const uintptr_t lowest = lowest_;
  const uintptr_t span = span_;
  const std::span bytes = std::as_bytes(words);
  for (size_t offset = 1; offset + kWord <= bytes.size(); ++offset) {
    uintptr_t word = 0;
    std::memcpy(&word, &bytes[offset], kWord);
    if (word - lowest >= span || offset % kWord == 0 ||
        !(index_->small.MayContain(word) || index_->large.MayContain(word)))
      continue;
    // Among seven times as many candidates, a pointer into the middle would too often be chance.
    if (Node* node = Find(word); node != nullptr && node->start == word)
      NotePointer(*node, RankOf(referrer) + kInterior, address + offset);
  }
}

void BlockGraph::Propagate(Node& first) {
  const std::span edges(edges_, edge_count_);
  first.link = kNoNode;
  for (auto at = static_cast<uint32_t>(&first - nodes_); at != kNoNode;) {
    const uint32_t from = std::exchange(at, nodes_[at].link);
    for (auto edge = std::ranges::lower_bound(edges, from, {}, &Edge::from);
         edge != edges.end() && edge->from == from; ++edge) {
      Node& child = nodes_[edge->to];
      if (child.rank <= first.rank) continue;
      NotePointer(child, first.rank, first.root);
      child.link = std::exchange(at, edge->to);
    }
  }
}

bool BlockGraph::FinishPass() {
  for (Node& node : nodes()) {
    // Whoever freed it had a pointer to it, and has moved those in it to another block.
    node.is_freed |= !tables_.unlocked().blocks.Contains(node.start);
    if (node.is_freed) NotePointer(node, kInterior + RankOf(Referrer::kHeap), 0);
  }
  for (uint8_t rank = 0; rank < kUnranked; ++rank) {
    for (Node& node : nodes()) {
      if (node.rank == rank) Propagate(node);
    }
  }
  IndexWanted();
  return span_ != 0;
}

}  // namespace seep
