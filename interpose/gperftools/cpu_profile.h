// A CPU profile in gperftools' format, drawn from the tables of whatever recording is on. Any
// thread may call these, under a ReentryGuard.
#pragma once

#include <array>
#include <cstdint>
#include <ctime>
#include <string_view>

#include "interpose/sources/cpu/cpu_source.h"

namespace seep::gperftools::cpu_profile {

struct Request {
  std::string_view path;
  bool with_pid = false;
  bool is_inherited = false;  // from the environment, so other processes may have the same path
  uint64_t period_nanos = 0;  // unless the recording has its own
  CpuFilter filter;
};

// gperftools' ProfilerState.
struct State {
  int enabled;
  time_t start_time;
  std::array<char, 1024> profile_name;
  int samples_gathered;
};

// Fails if a profile is on already. If it fails for another reason, it prints that.
bool Start(const Request& request);
void Flush();
// Flushes at most once a second, since a daemon's parent leaves without running its destructors.
void FlushForFork();
void Stop();
bool IsOn();
void Describe(State& state);
// A child goes on into a file of its own.
void RestartInChild(bool records);

}  // namespace seep::gperftools::cpu_profile
