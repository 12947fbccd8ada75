// gperftools' environment variables.
#pragma once

#include <cstdint>
#include <string_view>

#include "interpose/gperftools/heap_profile.h"

namespace seep::gperftools {

inline constexpr std::string_view kCpuVariable = "CPUPROFILE";
inline constexpr std::string_view kHeapVariable = "HEAPPROFILE";

// What a profile that the environment asks for is called. Empty if there is none.
struct Asked {
  std::string_view name;
  bool with_pid = false;
  int signal = 0;
};

struct Variables {
  Asked cpu;
  Asked heap;
  bool removes_old_dumps = true;
};

// Before the host has threads: it leaves a note for the children, who add their pids to the names.
Variables ReadVariables(bool for_cpu, bool for_heap);

uint64_t ReadCpuPeriod();
heap_profile::Intervals ReadHeapIntervals();

}  // namespace seep::gperftools
