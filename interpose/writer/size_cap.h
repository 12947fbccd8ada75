// Keeps the recording's file within its size. Only the worker uses it.
#pragma once

#include <cstdint>

#include "interpose/base/keep_going.h"
#include "interpose/collect/collector.h"
#include "interpose/writer/recording_file.h"

namespace seep {

class SizeCap {
 public:
  explicit SizeCap(Collector& collector) : collector_(collector) {}

  // Notes that a tick or a census of this size has been added.
  void Count(uint64_t bytes);

  bool IsDue(const RecordingFile& file) const;
  // Returns whether a merge is under way, and one more tick would pass the cap.
  bool IsReached(const RecordingFile& file) const;

  // Replaces the file by one with fewer ticks. `keep_going` is called often, and may add to the
  // file. If that cannot be done, the file grows on, with a warning: evidence matters more than
  // space.
  void Merge(RecordingFile& file, KeepGoing keep_going);

 private:
  uint64_t Cap() const;

  Collector& collector_;

  uint64_t largest_ = 0;
  uint64_t records_ = 0;
  uint64_t periods_ = 0;
  uint64_t next_size_ = 0;
  bool is_merging_ = false;
};

}  // namespace seep
