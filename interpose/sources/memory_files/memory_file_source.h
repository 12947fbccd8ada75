// Records the memory that lies behind descriptors: memfds, deleted files in tmpfs, and segments
// from shm_open. It counts against a container's limit, but is no part of RSS unless it is mapped.
//
// Any thread may call Opened(). The worker then sweeps the process's descriptors for the sizes.
#pragma once

#include <sys/stat.h>

#include <array>
#include <atomic>
#include <string_view>

#include "interpose/sources/census/area_reader.h"
#include "interpose/sources/census/proc_files.h"
#include "interpose/sources/memory_files/memory_file_table.h"
#include "interpose/sources/source.h"

namespace seep {

class MemoryFileSource final : public Source {
 public:
  MemoryFileSource(Collector& collector, ProcFiles& files) : Source(collector), files_(files) {}

  // Call it after a file may have been created. `segment` is the name that shm_open was given.
  void Opened(uint32_t entry_point, int descriptor, std::string_view segment);

  void Refresh(KeepGoing keep_going) override;
  void Measure(const Occasion& occasion, ChunkBuffer& records) override;
  void ChildAfterFork(bool records) override;

 private:
  bool IsInMemory(int descriptor, uint64_t device);
  uint32_t SeriesWithoutOrigin(Tables& tables);
  void Examine(int folder, const char* number);
  bool SweepDescriptors(KeepGoing keep_going);
  bool SweepSegments(KeepGoing keep_going);
  bool SubtractMappings(KeepGoing keep_going);
  void Sweep(KeepGoing keep_going);
  uint64_t WaitAfterSweep(const Occasion& occasion) const;

  ProcFiles& files_;
  MemoryFileTable table_;
  std::atomic<bool> has_files_{false};
  uint64_t swept_age_ = 0;
  uint64_t sweep_nanos_ = 0;
  std::atomic<bool> has_changed_{false};  // at the last sweep, or a file has been opened since
  // Each is a device and, in its lowest bit, whether that is a tmpfs.
  std::array<std::atomic<uint64_t>, 61> devices_{};
  AreaReader areas_;
};

}  // namespace seep
