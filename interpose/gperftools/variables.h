// gperftools' environment variables.
#pragma once

#include <cstdint>
#include <string_view>

#include "interpose/gperftools/heap_profile.h"

namespace seep::gperftools {

inline constexpr std::string_view kCpuVariable = "CPUPROFILE";
inline constexpr std::string_view kHeapVariable = "HEAPPROFILE";

// A profile that the environment asks for. Its name is empty if there is none.
struct ProfileRequest {
  std::string_view name;
  bool with_pid = false;
  int signal = 0;
};

struct Variables {
  ProfileRequest cpu;
  ProfileRequest heap;
  bool removes_old_dumps = true;
};

// Call it before the host has threads. It sets a variable that makes children add their pids to the
// names.
Variables ReadVariables(bool for_cpu, bool for_heap);

uint64_t ReadCpuPeriod();
heap_profile::Intervals ReadHeapIntervals();

}  // namespace seep::gperftools
