#include "interpose/core/stack_table.h"

#include <algorithm>
#include <array>

#include "interpose/base/hash.h"

namespace seep {

uint64_t StackTable::Hash(std::span<const format::Frame> leaf_first) {
  uint64_t hash = 0;
  for (const format::Frame frame : leaf_first) hash = Mix(hash, frame.word());
  return hash;
}

bool StackTable::Start() {
  const format::Frame overflow(format::Marker::kTableFull);
  const uint32_t leaf = NodeFor({&overflow, 1}, 0);
  using enum format::Resource;
  return leaf != 0 && std::ranges::all_of(std::array{kMalloc, kMapping, kFile, kThread},
                                          [&](format::Resource resource) {
                                            return series_.Append({leaf, 0, resource});
                                          });
}

uint32_t StackTable::NodeFor(std::span<const format::Frame> leaf_first, uint32_t node) {
  uint64_t path = node;
  for (auto frame = leaf_first.rbegin(); frame != leaf_first.rend(); ++frame) {
    path = Mix(path, frame->word());
    uint32_t child = nodes_by_path_.Find(path);
    if (child == 0) {
      if (!nodes_by_path_.Reserve() || !nodes_.Append({frame->word(), node})) return 0;
      child = nodes_.size();
      nodes_by_path_.Insert(path, child);
    }
    node = child;
  }
  return node;
}

uint32_t StackTable::SeriesFor(std::span<const format::Frame> leaf_first, uint64_t hash,
                               uint32_t thread, format::Resource resource) {
  uint64_t key = Mix(hash, uint64_t{thread} << 32 | static_cast<uint32_t>(resource));
  if (const uint32_t known = series_by_key_.Find(key)) return known;
  uint32_t root = 0;
  if (arena::IsNearlySpent(arena::Need::kDescriptive)) {
    leaf_first = leaf_first.first(std::min(leaf_first.size(), kFramesWhenFull));
    root = series_[0].leaf;
    thread = 0;
    key = Mix(~Hash(leaf_first), static_cast<uint32_t>(resource));
    if (const uint32_t known = series_by_key_.Find(key)) return known;
  }
  const uint32_t leaf = NodeFor(leaf_first, root);
  if (leaf == 0 || !series_by_key_.Reserve() || !series_.Append({leaf, thread, resource})) {
    return OverflowSeries(resource);
  }
  series_by_key_.Insert(key, series_.size() - 1);
  return series_.size() - 1;
}

}  // namespace seep
