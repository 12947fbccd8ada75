#include "interpose/collect/stack_table.h"

#include <algorithm>
#include <array>
#include <utility>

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
  for (uint32_t resource = 0; leaf != 0 && resource < format::kResourceCount; ++resource) {
    if (!series_.Append({leaf, 0, static_cast<format::Resource>(resource)})) return false;
  }
  return leaf != 0;
}

uint32_t StackTable::NodeFor(std::span<const format::Frame> leaf_first, uint32_t node) {
  uint64_t path = node;
  for (auto frame = leaf_first.rbegin(); frame != leaf_first.rend(); ++frame) {
    path = Mix(path, frame->word());
    uint32_t child = nodes_by_path_.Find(path);
    if (child == 0) {
      if (!MakeRoom(nodes_by_path_) || !nodes_.Append({frame->word(), node})) return 0;
      child = nodes_.size();
      nodes_by_path_.Insert(path, child);
    }
    node = child;
  }
  return node;
}

uint32_t StackTable::Add(uint64_t key, uint32_t leaf, uint32_t thread, format::Resource resource) {
  if (leaf == 0 || !MakeRoom(series_by_key_) || !series_.Append({leaf, thread, resource})) return 0;
  series_by_key_.Insert(key, series_.size() - 1);
  return series_.size() - 1;
}

bool StackTable::KeepsMemory(uint64_t key, Sample sample) {
  if (candidates_ == nullptr) {
    candidates_ = static_cast<Candidates*>(arena::Map(sizeof(Candidates), arena::Priority::kTable));
    if (candidates_ == nullptr) return false;
  }
  const Candidate earlier =
      std::exchange((*candidates_)[key % candidates_->size()], {key, sample.address});
  return earlier.key == key && (sample.is_live == nullptr || sample.is_live(earlier.address));
}

uint32_t StackTable::SeriesFor(std::span<const format::Frame> leaf_first, uint64_t hash,
                               uint32_t thread, format::Resource resource, Sample sample) {
  const uint64_t key = Mix(hash, uint64_t{thread} << 32 | static_cast<uint32_t>(resource));
  uint32_t series = series_by_key_.Find(key);
  if (series == 0 && !has_refused_ && !arena::IsNearlySpent(arena::Priority::kNames)) {
    series = Add(key, NodeFor(leaf_first, 0), thread, resource);
    has_refused_ = series == 0;
  }
  if (series == 0 && KeepsMemory(key, sample))
    series = Add(key, NodeFor(leaf_first, 0), thread, resource);
  if (series != 0) return series;

  const std::span innermost = leaf_first.first(std::min(leaf_first.size(), kFramesWhenFull));
  const uint64_t short_key = Mix(~Hash(innermost), static_cast<uint32_t>(resource));
  series = series_by_key_.Find(short_key);
  if (series == 0 && short_stacks_ < kMostShortStacks) {
    ++short_stacks_;
    series = Add(short_key, NodeFor(innermost, series_[0].leaf), 0, resource);
  }
  return series != 0 ? series : OverflowSeries(resource);
}

}  // namespace seep
