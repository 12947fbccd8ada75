// A census is the kernel's account of who held the process's resident memory at one time. Sizes are
// in bytes.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace seep {

// The totals of the address ranges that belong to one series. format::UsageValue says what they
// mean for a series of blocks.
struct Usage {
  double accessible = 0;
  double reserved = 0;
  double resident = 0;
  double droppable = 0;  // resident, but the kernel may take it at any time
  double swapped = 0;
  double areas = 0;     // the mappings that count towards vm.max_map_count
  double unjoined = 0;  // threads that have ended

  void Add(const Usage& other, double sign = 1);
  // Returns what the ranges cost in memory or swap.
  double held() const { return resident - droppable + swapped; }
};

struct Census {
  enum Holder : size_t {
    kAllocator,
    kMappings,
    kFiles,
    kSharedMemory,
    kStacks,
    kJavaHeap,
    kCodeCache,
    kSeep,
    kUnknown,
    kHolderCount,
  };

  struct Range {
    Holder holder = kUnknown;
    uint64_t start = 0;
    uint64_t end = 0;
    double resident = 0;
    std::string name;
  };

  double seconds = 0;
  double resident = 0;
  std::array<double, kHolderCount> held{};
  std::array<double, kHolderCount> unhooked{};  // the part of `held` that no hook saw being mapped
  std::vector<Range> unhooked_ranges;           // only the heaviest ranges

  // The heap in use according to the samples, with the allocator's overhead for each block.
  double heap_sampled = 0;
  // The heap in use according to the allocator's own statistics.
  std::optional<double> heap_counted;
  // Whether `heap_counted` is an earlier census's, adjusted by what the samples have seen since.
  bool count_is_carried = false;
  // The most that the allocator's statistics say it holds beyond the heap in use.
  double heap_spare = 0;
  double heap_absent = 0;        // in use, but untouched or swapped out
  bool may_miss_blocks = false;  // some code is known to allocate past the hooks

  // These two are from the start of a recording that began late: the memory that the allocator or
  // nobody held, and `heap_counted` or else 0.
  double first_pool = 0;
  double first_counted = 0;

  double swapped = 0;
  double hugetlb = 0;  // not part of `resident`
  std::optional<double> transparent_huge;

  double areas = 0;
  // These two limits are 0 if there is no limit or it is not known.
  double max_areas = 0;
  double memory_limit = 0;
  double charged_to_limit = 0;
  // These three are parts of that, and 0 before format 4.
  double charged_anonymous = 0;
  double charged_shared = 0;
  double charged_sockets = 0;
  bool limit_throttles = false;  // the kernel slows the cgroup down there, and kills nothing
  double machine_memory = 0;     // 0 before format 4
};

// Which of a process's resident pages other processes of its run may have too.
struct Sharing {
  // A sample of the pages, with the marks that format::SharingField describes.
  struct Pages {
    double bytes = 0;
    uint32_t level = 0;
    std::vector<uint32_t> marks;
  };

  struct Bytes {
    double seconds = 0;  // in the process's own recording
    std::array<double, Census::kHolderCount> by_holder{};
  };

  // What was private, and not written since the fork, at each survey. The samples are of the last.
  std::vector<Bytes> inherited;
  Pages files;
  Pages shared_memory;
};

}  // namespace seep
