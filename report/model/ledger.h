// The ledger is the process's resident memory over time, split into parts that add up to it. Sizes
// are in bytes.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

namespace seep {

// Resident memory and its parts at one time.
struct Breakdown {
  enum Part : size_t {
    kMallocLive,
    kAllocatorRetained,
    kPoolsInUse,
    kPoolsFree,
    kAnonymousMappings,
    kMappedFiles,
    kSharedMemory,
    kThreadStacks,
    kJavaHeap,
    kMetaspace,
    kCodeCache,
    kGcTables,
    kOtherJvm,
    kSeep,
    kBeforeAttach,
    kUnexplained,
    kPartCount,
  };

  double seconds = 0;
  int64_t resident = 0;
  std::array<int64_t, kPartCount> parts{};
};

// How close the process is to a limit.
struct Headroom {
  double limit = 0;
  double used = 0;
  std::optional<double> seconds_left;  // at the rate at which it grows
};

struct Ledger {
  // Whether it comes from censuses. Without a census only the heap, files and seep's tables are
  // known, and the rest is unexplained.
  bool is_measured = false;
  std::vector<Breakdown> history;  // up to the end of the run; empty if nothing could be read
  // The time of the last census, if memory grew after it. The last breakdown is then extrapolated
  // from that census.
  std::optional<double> carried_from_seconds;

  // The remaining fields describe the end of the run.
  double heap_in_use = 0;  // resident or not, without the chunks of pools
  double heap_error = 0;   // half the 95% interval of the split between in use and retained
  double swapped = 0;
  double hugetlb = 0;
  double memory_files = 0;  // behind descriptors, and not mapped
  std::optional<double> transparent_huge;
  std::optional<Headroom> memory_limit;
  bool limit_throttles = false;  // it is memory.high
  std::optional<Headroom> mapping_limit;

  Breakdown first() const { return history.empty() ? Breakdown{} : history.front(); }
  Breakdown last() const { return history.empty() ? Breakdown{} : history.back(); }
};

}  // namespace seep
