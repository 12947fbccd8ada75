#include "interpose/core/tally.h"

namespace seep {
namespace {

bool IsTiny(const Weight& weight) {
  return weight.bytes * format::kBlockScale <= weight.blocks * BlockCounts::kLargestTiny;
}

void Increase(Totals& totals, const Weight& weight) {
  for (Weight* sum : {&totals.live, &totals.allocated}) {
    sum->bytes += weight.bytes;
    sum->blocks += weight.blocks;
    sum->variance += weight.variance;
  }
}

void Decrease(Weight& live, const Weight& weight) {
  live.bytes -= weight.bytes;
  live.blocks -= weight.blocks;
  // Unlike the integers, this sum gathers rounding errors.
  live.variance = live.blocks == 0 ? 0 : std::max(0.0, live.variance - weight.variance);
}

}  // namespace

bool Tally::Cover(uint32_t series) {
  while (entries_.size() <= series) {
    if (!entries_.Append({})) return false;
  }
  return true;
}

Totals& Tally::Change(uint32_t series) {
  Entry& entry = entries_[series];
  if (entry.generation != generation_) {
    if (entry.generation < oldest_kept_) entry.now.live = {};
    entry.now.allocated = entry.now.live;
    entry.generation = generation_;
    entry.listed = false;
  }
  if (entry.epoch != epoch_) {
    entry.at_peak = entry.now;
    entry.epoch = epoch_;
  }
  if (!entry.listed) {
    entry.listed = true;
    entry.next_changed = changed_;
    changed_ = series + 1;
  }
  return entry.now;
}

void Tally::Add(uint32_t series, const Weight& weight, uint64_t now) {
  Increase(Change(series), weight);
  allocated_bytes_ += weight.bytes;
  live_bytes_ += weight.bytes;
  all_blocks_.Add(weight.blocks);
  if (IsTiny(weight)) tiny_blocks_.Add(weight.blocks);
  if (live_bytes_ > peak_bytes_) {
    peak_bytes_ = live_bytes_;
    peak_time_ = now;
    ++epoch_;
  }
}

void Tally::Subtract(uint32_t series, const Weight& weight) {
  Decrease(Change(series).live, weight);
  live_bytes_ -= weight.bytes;
  freed_bytes_ += weight.bytes;
  all_blocks_.Subtract(weight.blocks);
  if (IsTiny(weight)) tiny_blocks_.Subtract(weight.blocks);
}

void Tally::Reweigh(uint32_t series, const Weight& before, const Weight& after) {
  Weight& live = Change(series).live;
  live.bytes += after.bytes - before.bytes;
  live.blocks += after.blocks - before.blocks;
  live.variance =
      live.blocks == 0 ? 0 : std::max(0.0, live.variance + after.variance - before.variance);
  live_bytes_ += after.bytes - before.bytes;
  all_blocks_.live += after.blocks - before.blocks;
  tiny_blocks_.live += (IsTiny(after) ? after.blocks : 0) - (IsTiny(before) ? before.blocks : 0);
}

void Tally::AdjustMapped(uint32_t series, int64_t bytes, int64_t ranges) {
  Weight& live = Change(series).live;
  live.bytes += bytes;
  live.blocks += ranges * format::kBlockScale;
  mapped_bytes_ += bytes;
}

void Tally::CountMapped(uint32_t series, uint64_t bytes) {
  Weight& allocated = Change(series).allocated;
  allocated.bytes += bytes;
  allocated.blocks += format::kBlockScale;
  allocated_bytes_ += bytes;
}

void Tally::AddObjects(uint32_t series, const Weight& weight) {
  Increase(Change(series), weight);
  has_other_events_ = true;
}

void Tally::SubtractObjects(uint32_t series, const Weight& weight) {
  Decrease(Change(series).live, weight);
}

void Tally::AddTime(uint32_t series, uint64_t nanos, uint64_t count) {
  Weight& sum = Change(series).allocated;
  sum.bytes += nanos;
  sum.blocks += count * format::kBlockScale;
  has_other_events_ = true;
}

void Tally::RestartAfterFork(bool keep_live) {
  ++generation_;
  if (!keep_live) {
    oldest_kept_ = generation_;
    live_bytes_ = all_blocks_.live = tiny_blocks_.live = mapped_bytes_ = 0;
  }
  changed_ = kEndOfList;
  inherited_ = entries_.size();
  allocated_bytes_ = 0;
  has_other_events_ = false;
  peak_bytes_ = live_bytes_;
  peak_time_ = 0;
  ++epoch_;
}

Weight Tally::Allocated(uint32_t series) const {
  if (series >= entries_.size() || entries_[series].generation < oldest_kept_) return {};
  const Entry& entry = entries_[series];
  return entry.generation == generation_ ? entry.now.allocated : entry.now.live;
}

void Tally::ChangeAll() {
  for (uint32_t series = 0; series < entries_.size(); ++series) Change(series);
}

void Tally::ForgetChanges() {
  for (; changed_ != kEndOfList; changed_ = entries_[changed_ - 1].next_changed) {
    entries_[changed_ - 1].listed = false;
  }
}

}  // namespace seep
