// Keeps the folder of recordings from filling up. It deletes those of passing processes, and under
// the cap the least useful ones.
//
// It touches only finished recordings of this user that say they may expire, and that still have a
// name from this process's own pattern. Only the worker uses it.
#pragma once

#include <sys/stat.h>

#include <array>
#include <cstdint>
#include <string_view>

#include "interpose/base/fixed_string.h"
#include "interpose/base/keep_going.h"
#include "interpose/collect/collector.h"
#include "interpose/writer/recording_file.h"

namespace seep {

class FolderSweep {
 public:
  FolderSweep(const Collector& collector, const RecordingFile& file)
      : process_(collector.process), settings_(collector.output), file_(file) {}

  // Call it once the first process of a run has its file.
  void Begin();
  // Call it between ticks. It seldom has anything to do.
  void Poll(KeepGoing keep_going);
  // Call it after the last tick of a process that exits. It may delete that one's own file.
  void Finish();

 private:
  // The first few of many files, by a rank and then by age.
  class Selection;

  uint64_t Cap() const;
  const char* PathOf(std::string_view name);
  // Calls visit(name, status) for the files that may be recordings of the program, or of any.
  template <typename Visit>
  bool ForEachFile(std::string_view program, KeepGoing keep_going, Visit visit);
  std::optional<format::FileHeader> HeaderIfOwn(std::string_view name, const struct stat& status,
                                                KeepGoing keep_going);

  void RemovePassing(KeepGoing keep_going);
  void EnforceCap(KeepGoing keep_going);

  const ProcessInfo& process_;
  const OutputSettings& settings_;
  const RecordingFile& file_;
  // The next sweeps are due at this size of the file, and at this age or number of forks.
  uint64_t next_size_ = 0;
  uint64_t next_age_ = 0;
  uint64_t next_forks_ = 0;
  Path path_;  // scratch space
};

}  // namespace seep
