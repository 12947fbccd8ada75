// On a shared machine, runs made one after the other differ by 30%. So the two run at the same
// time, pinned to the same CPU; the median of several such pairs is good to about 1%.
#pragma once

#include <fmt/core.h>
#include <sched.h>

#include <algorithm>
#include <map>
#include <string>
#include <vector>

#include "tests/support/process.h"

namespace seep::test {

inline void PinToOneCpu() {
  cpu_set_t allowed;
  sched_getaffinity(0, sizeof allowed, &allowed);
  for (int cpu = 0; CPU_COUNT(&allowed) > 1; ++cpu) CPU_CLR(cpu, &allowed);
  sched_setaffinity(0, sizeof allowed, &allowed);
}

inline double Median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

struct Comparison {
  double ratio = 0;  // 0 if either failed
  double added_seconds = 0;
};

// Of CPU time. The two take turns at starting first.
inline Comparison CompareCpu(const Words& plain, const Words& profiled, int pairs) {
  std::vector<double> ratios;
  std::vector<double> added;
  for (int pair = 0; pair < pairs; ++pair) {
    const Scratch scratch;
    const Options options{scratch.path(), {}, PinToOneCpu};
    const bool is_swapped = pair % 2 == 1;
    Process first(is_swapped ? profiled : plain, options);
    Process second(is_swapped ? plain : profiled, options);
    const Result without = (is_swapped ? second : first).Wait();
    const Result with = (is_swapped ? first : second).Wait();
    if (without.status != 0 || with.status != 0) return {};
    ratios.push_back(with.cpu_seconds / without.cpu_seconds);
    added.push_back(with.cpu_seconds - without.cpu_seconds);
  }
  return {Median(ratios), Median(added)};
}

}  // namespace seep::test
