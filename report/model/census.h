// Who held the resident memory at one moment, as the kernel had it. Sizes are in bytes.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace seep {

// What the ranges of a series come to.
struct Usage {
  double accessible = 0;
  double reserved = 0;
  double resident = 0;
  double droppable = 0;  // resident, but the kernel may take it at any time
  double swapped = 0;
  double areas = 0;     // what counts towards vm.max_map_count
  double unjoined = 0;  // threads that have ended

  void Add(const Usage& other, double sign = 1);
  // What it costs in memory or swap.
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
  std::array<double, kHolderCount> unhooked{};  // of that, in ranges that no hook saw
  std::vector<Range> unhooked_ranges;           // the heaviest

  double heap_sampled = 0;             // in use, with the allocator's overhead for each block
  std::optional<double> heap_counted;  // the same by the allocator's own statistics
  bool count_is_carried = false;       // from an earlier census, by what the samples saw since
  double heap_spare = 0;         // at most this much more is the allocator's, by those statistics
  double heap_absent = 0;        // in use, but untouched or swapped out
  bool may_miss_blocks = false;  // some code is known to allocate past the hooks

  // As a late recording began: what the allocator or nobody held, and `heap_counted` or 0.
  double first_pool = 0;
  double first_counted = 0;

  double swapped = 0;
  double hugetlb = 0;  // not part of `resident`
  std::optional<double> transparent_huge;

  double areas = 0;
  double max_areas = 0;  // this and the next are 0 if there is none, or it is not known
  double memory_limit = 0;
  double charged_to_limit = 0;
  double machine_memory = 0;  // 0 before format 4
};

}  // namespace seep
