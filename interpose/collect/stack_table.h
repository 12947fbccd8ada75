// Every distinct stack, as a tree from the outermost frames inwards, and the series that samples
// are counted in: one for each stack, thread name and resource.
//
// The caller serialises SeriesFor(); any thread may read the arrays. A forked child finds it whole.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "interpose/base/append_only.h"
#include "interpose/base/hash_index.h"
#include "interpose/format/frame.h"
#include "interpose/format/records.h"

namespace seep {

class StackTable {
 public:
  static constexpr uint32_t kMaxSeries = 1 << 22;
  // Returns the series for samples whose stacks found no room. It keeps the totals right.
  static constexpr uint32_t OverflowSeries(format::Resource resource) {
    return static_cast<uint32_t>(resource);
  }

  struct [[gnu::packed]] Node {
    uint64_t frame;
    uint32_t parent;  // nodes are numbered from 1; 0 is none
  };
  struct Series {
    uint32_t leaf;
    uint32_t thread;
    format::Resource resource;
  };

  // Needs no lock, so callers compute it before they take theirs.
  static uint64_t Hash(std::span<const format::Frame> leaf_first);

  // A sample, as far as the table needs it to tell later whether its stack keeps memory.
  struct Sample {
    uintptr_t address = 0;
    bool (*is_live)(uintptr_t address) = nullptr;  // without it, a stack only has to come again
  };

  [[nodiscard]] bool Start();
  uint32_t SeriesFor(std::span<const format::Frame> leaf_first, uint64_t hash, uint32_t thread,
                     format::Resource resource, Sample sample);

  const auto& nodes() const { return nodes_; }
  const auto& series() const { return series_; }

 private:
  // When the table is nearly full, stacks that have nothing live give way: the rest of the room is
  // for those that come again while their last sample is still live. So a leak that begins after
  // weeks of ever-new stacks has its whole stack. Other samples keep their innermost frames, under
  // the overflow's node.
  static constexpr size_t kFramesWhenFull = 6;
  static constexpr uint32_t kMostShortStacks = 4096;

  struct Candidate {
    uint64_t key;
    uintptr_t address;
  };
  using Candidates = std::array<Candidate, 4096>;

  bool KeepsMemory(uint64_t key, Sample sample);

  // Finds or adds the frames below `node`, which is 0 for a whole stack.
  uint32_t NodeFor(std::span<const format::Frame> leaf_first, uint32_t node);

  // Returns 0 if there is no room.
  uint32_t Add(uint64_t key, uint32_t leaf, uint32_t thread, format::Resource resource);
  bool MakeRoom(HashIndex& index) const {
    return has_refused_ || arena::IsNearlySpent(arena::Priority::kNames) ? index.Squeeze()
                                                                         : index.Reserve();
  }

  bool has_refused_ = false;  // a whole stack
  uint32_t short_stacks_ = 0;
  Candidates* candidates_ = nullptr;
  StableArray<Node, 1 << 24> nodes_;
  StableArray<Series, kMaxSeries> series_;
  HashIndex nodes_by_path_;
  HashIndex series_by_key_;
};

}  // namespace seep
