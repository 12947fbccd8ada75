// A CPU profile in gperftools' format, drawn from the books of whatever recording is on. Any thread
// may call these, under a ReentryGuard.
#pragma once

#include <array>
#include <cstdint>
#include <ctime>
#include <string_view>

#include "interpose/cpu/cpu_sampling.h"

namespace seep::gperftools::cpu_profile {

struct Request {
  std::string_view path;
  bool with_pid = false;
  bool is_inherited = false;  // from the environment, so other processes may have the same path
  uint64_t period_nanos = 0;  // unless the recording has its own
  cpu_sampling::Filter filter;
};

// gperftools' ProfilerState.
struct State {
  int enabled;
  time_t start_time;
  std::array<char, 1024> profile_name;
  int samples_gathered;
};

// Says why, if it fails for another cause than that it is on already.
bool Start(const Request& request);
void Flush();
// A daemon's parent leaves without running its destructors. At most once a second.
void FlushForFork();
void Stop();
bool IsOn();
void Describe(State& state);
// A child goes on into a file of its own.
void RestartInChild(bool records);

}  // namespace seep::gperftools::cpu_profile
