// Running totals for each series, which of them changed since the last tick, and what they were
// when live bytes last peaked. The caller serialises all access.
//
// A new peak only starts a new epoch. A series saves its totals when it first changes in an epoch,
// so the exact peak costs the same however many series there are.
#pragma once

#include <cstdint>

#include "interpose/base/append_only.h"
#include "interpose/collect/sampling_math.h"
#include "interpose/collect/stack_table.h"

namespace seep {

struct Totals {
  Weight live;
  Weight allocated;
};

// Estimated numbers of heap blocks, in units of 1 / kBlockScale. They bound the length of the
// allocator's free lists.
struct BlockCounts {
  uint64_t live = 0;
  uint64_t most = 0;
  uint64_t freed = 0;

  void Add(uint64_t blocks) { most = std::max(most, live += blocks); }
  void Subtract(uint64_t blocks) {
    live -= blocks;
    freed += blocks;
  }
};

class SeriesTotals {
 public:
  // Makes room for the series up to this one.
  [[nodiscard]] bool Cover(uint32_t series);

  void Add(uint32_t series, const Weight& weight, uint64_t now);
  void Subtract(uint32_t series, const Weight& weight);
  // Changes the weight of a live sample, as thinning does, without counting an allocation or a
  // free.
  void Reweigh(uint32_t series, const Weight& before, const Weight& after);

  // Mappings and stacks are exact, and stay out of the heap's totals and its peak.
  void AdjustMapped(uint32_t series, int64_t bytes, int64_t ranges);
  void CountMapped(uint32_t series, uint64_t bytes);

  // Java objects and the blocks of pools stay out of them too.
  void AddObjects(uint32_t series, const Weight& weight);
  void SubtractObjects(uint32_t series, const Weight& weight);
  // Counts events that leave nothing live, such as CPU time. `amount` is in the event's unit.
  void AddEvents(uint32_t series, uint64_t amount, uint64_t count);

  // A child starts from the blocks that it inherited, or from nothing. The work is put off until
  // a series is used, since most children exec at once.
  void RestartAfterFork(bool keep_live);
  bool has_inherited() const { return oldest_kept_ != generation_; }

  uint64_t live_bytes() const { return live_bytes_; }
  uint64_t allocated_bytes() const { return allocated_bytes_; }
  uint64_t freed_bytes() const { return freed_bytes_; }  // of the heap
  uint64_t peak_bytes() const { return peak_bytes_; }
  uint64_t peak_time() const { return peak_time_; }
  uint64_t mapped_bytes() const { return mapped_bytes_; }
  bool has_other_events() const { return has_other_events_; }

  const BlockCounts& all_blocks() const { return all_blocks_; }
  const BlockCounts& tiny_blocks() const { return tiny_blocks_; }

  Weight Allocated(uint32_t series) const;

  // Calls visit(series, now, at_peak) for each series that changed since ForgetChanges().
  template <typename Visit>
  void ForEachChanged(Visit visit) {
    for (; inherited_ > 0; --inherited_) {
      if (entries_[inherited_ - 1].now.live.count != 0) Change(inherited_ - 1);
    }
    for (uint32_t link = changed_; link != kEndOfList; link = entries_[link - 1].next_changed) {
      const Entry& entry = entries_[link - 1];
      visit(link - 1, entry.now, entry.epoch == epoch_ ? entry.at_peak : entry.now);
    }
  }
  void ForgetChanges();
  // Marks every series as changed, for a file that starts over.
  void ChangeAll();

  // Calls visit(series, now) for each series that holds anything. A tick must have come first.
  template <typename Visit>
  void ForEachLive(Visit visit) const {
    for (uint32_t series = 0; series < entries_.size(); ++series) {
      const Entry& entry = entries_[series];
      if (entry.generation == generation_ && entry.now.live.count != 0) visit(series, entry.now);
    }
  }

 private:
  // Links are a series number plus one, so that 0 can end the list.
  static constexpr uint32_t kEndOfList = 0;

  struct Entry {
    Totals now;
    Totals at_peak;  // valid if `epoch` is the current one
    uint64_t epoch;
    uint32_t next_changed;
    uint16_t generation;
    bool listed;
  };

  Totals& Change(uint32_t series);

  StableArray<Entry, StackTable::kMaxSeries> entries_;
  uint32_t changed_ = kEndOfList;
  uint32_t inherited_ = 0;   // this many series may hold blocks that no tick has listed
  uint16_t generation_ = 0;  // forks since the first process
  uint16_t oldest_kept_ = 0;
  uint64_t epoch_ = 0;
  uint64_t live_bytes_ = 0;
  uint64_t allocated_bytes_ = 0;
  uint64_t freed_bytes_ = 0;
  uint64_t peak_bytes_ = 0;
  uint64_t peak_time_ = 0;
  uint64_t mapped_bytes_ = 0;
  bool has_other_events_ = false;
  BlockCounts all_blocks_;
  BlockCounts tiny_blocks_;
};

}  // namespace seep
