#include "interpose/collect/series_totals.h"

#include "interpose/base/platform/libc.h"

namespace seep {
namespace {

bool IsTiny(const Weight& weight) {
  return weight.amount * format::kBlockScale <= weight.count * kLargestUnmergedBlock;
}

void Increase(Totals& totals, const Weight& weight) {
  for (Weight* sum : {&totals.live, &totals.allocated}) {
    sum->amount += weight.amount;
    sum->count += weight.count;
    sum->variance += weight.variance;
  }
}

void Decrease(Weight& live, const Weight& weight) {
  live.amount -= weight.amount;
  live.count -= weight.count;
  // Unlike the integers, this sum gathers rounding errors.
  live.variance = live.count == 0 ? 0 : std::max(0.0, live.variance - weight.variance);
}

}  // namespace

bool SeriesTotals::Cover(uint32_t series) {
  while (entries_.size() <= series) {
    if (!entries_.Append({})) return false;
  }
  return true;
}

Totals& SeriesTotals::Change(uint32_t series) {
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

void SeriesTotals::Add(uint32_t series, const Weight& weight, uint64_t now) {
  Increase(Change(series), weight);
  allocated_bytes_ += weight.amount;
  live_bytes_ += weight.amount;
  all_blocks_.Add(weight.count);
  if (IsTiny(weight)) tiny_blocks_.Add(weight.count);
  if (live_bytes_ > peak_bytes_) {
    peak_bytes_ = live_bytes_;
    peak_time_ = now;
    ++epoch_;
  }
}

void SeriesTotals::Subtract(uint32_t series, const Weight& weight) {
  Decrease(Change(series).live, weight);
  live_bytes_ -= weight.amount;
  freed_bytes_ += weight.amount;
  all_blocks_.Subtract(weight.count);
  if (IsTiny(weight)) tiny_blocks_.Subtract(weight.count);
}

void SeriesTotals::Reweigh(uint32_t series, const Weight& before, const Weight& after) {
  Weight& live = Change(series).live;
  live.amount += after.amount - before.amount;
  live.count += after.count - before.count;
  live.variance =
      live.count == 0 ? 0 : std::max(0.0, live.variance + after.variance - before.variance);
  live_bytes_ += after.amount - before.amount;
  all_blocks_.live += after.count - before.count;
  tiny_blocks_.live += (IsTiny(after) ? after.count : 0) - (IsTiny(before) ? before.count : 0);
}

void SeriesTotals::AdjustMapped(uint32_t series, int64_t bytes, int64_t ranges) {
  Weight& live = Change(series).live;
  live.amount += bytes;
  live.count += ranges * format::kBlockScale;
  mapped_bytes_ += bytes;
}

void SeriesTotals::CountMapped(uint32_t series, uint64_t bytes) {
  Weight& allocated = Change(series).allocated;
  allocated.amount += bytes;
  allocated.count += format::kBlockScale;
  allocated_bytes_ += bytes;
}

void SeriesTotals::AddObjects(uint32_t series, const Weight& weight) {
  Increase(Change(series), weight);
  has_other_events_ = true;
}

void SeriesTotals::SubtractObjects(uint32_t series, const Weight& weight) {
  Decrease(Change(series).live, weight);
}

void SeriesTotals::AddEvents(uint32_t series, uint64_t amount, uint64_t count) {
  Weight& sum = Change(series).allocated;
  sum.amount += amount;
  sum.count += count * format::kBlockScale;
  has_other_events_ = true;
}

void SeriesTotals::RestartAfterFork(bool keep_live) {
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

Weight SeriesTotals::Allocated(uint32_t series) const {
  if (series >= entries_.size() || entries_[series].generation < oldest_kept_) return {};
  const Entry& entry = entries_[series];
  return entry.generation == generation_ ? entry.now.allocated : entry.now.live;
}

void SeriesTotals::ChangeAll() {
  for (uint32_t series = 0; series < entries_.size(); ++series) Change(series);
}

void SeriesTotals::ForgetChanges() {
  for (; changed_ != kEndOfList; changed_ = entries_[changed_ - 1].next_changed) {
    entries_[changed_ - 1].listed = false;
  }
}

}  // namespace seep
