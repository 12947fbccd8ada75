// Keeps the recording's file within its size. For the housekeeper.
#pragma once

#include <cstdint>

#include "interpose/runtime/recording_file.h"

namespace seep {

class SizeCap {
 public:
  // A tick or a census of this size has been added.
  void Count(uint64_t bytes);

  bool IsDue(const RecordingFile& file) const;
  // While merging goes on, whether one more tick would pass the cap.
  bool IsReached(const RecordingFile& file) const;

  // Replaces the file by one with fewer ticks. `may_go_on` is called often, and may add to the
  // file. If that cannot be done, the file grows on, with a warning: evidence matters more than
  // space.
  void Merge(RecordingFile& file, bool in_host_table, bool (*may_go_on)());

 private:
  static uint64_t Cap();

  uint64_t largest_ = 0;
  uint64_t moments_ = 0;
  uint64_t periods_ = 0;
  uint64_t next_size_ = 0;
  bool is_merging_ = false;
};

}  // namespace seep
