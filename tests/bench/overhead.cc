// CPU time with a profiler over CPU time without, on the same allocator.
//
// On a shared machine, runs made one after the other differ by 30%. So the two run at the same
// time, pinned to the same CPU; the median of five such pairs is good to about 1%.
#include <fmt/core.h>
#include <sched.h>

#include <algorithm>
#include <array>

#include "tests/support/paths.h"
#include "tests/support/process.h"

namespace seep::test {
namespace {

using Environment = std::map<std::string, std::string>;

struct Workload {
  std::string name;
  Words command;
};

struct Profiler {
  std::string name;
  Environment without;
  Environment with;
};

void PinToOneCpu() {
  cpu_set_t allowed;
  sched_getaffinity(0, sizeof allowed, &allowed);
  for (int cpu = 0; CPU_COUNT(&allowed) > 1; ++cpu) CPU_CLR(cpu, &allowed);
  sched_setaffinity(0, sizeof allowed, &allowed);
}

std::string Measure(const Workload& workload, const Profiler& profiler) {
  std::array<double, 5> ratios{};
  for (double& ratio : ratios) {
    const Scratch scratch;
    Process plain(workload.command, {scratch.path(), profiler.without, PinToOneCpu});
    Process profiled(workload.command, {scratch.path(), profiler.with, PinToOneCpu});
    const Result without = plain.Wait();
    const Result with = profiled.Wait();
    if (without.status != 0 || with.status != 0 || !with.err.empty()) return "not run";
    ratio = with.cpu_seconds / without.cpu_seconds;
  }
  std::ranges::sort(ratios);
  return fmt::format("{:.3f} ({:.2f}-{:.2f})", ratios[2], ratios.front(), ratios.back());
}

void MeasureAll() {
  const std::string sources = kSource + "/tests/bench/workloads/";
  const std::vector<Workload> workloads = {
      {"churn 1 30", {Program("churn"), "1", "30"}},
      {"OffHeapChurn 300000", {kJdk + "/bin/java", "-cp", kClasses, "OffHeapChurn", "300000"}},
      {"json_roundtrip.py",
       {"env", "PYTHONMALLOC=malloc", "/usr/bin/python3", sources + "json_roundtrip.py"}},
      {"orders.sql", {"sqlite3", ":memory:", ".read '" + sources + "orders.sql'"}},
  };
  const Environment jemalloc = {{"LD_PRELOAD", kJemalloc}};
  const std::vector<Profiler> profilers = {
      {"seep", {}, {{"LD_PRELOAD", kLibrary}}},
      {"seep on jemalloc", jemalloc, {{"LD_PRELOAD", kLibrary + ":" + kJemalloc}}},
      {"jemalloc prof:true", jemalloc, {{"LD_PRELOAD", kJemalloc}, {"MALLOC_CONF", "prof:true"}}},
  };
  fmt::print("{:22}", "median (range)");
  for (const Profiler& profiler : profilers) fmt::print("{:22}", profiler.name);
  for (const Workload& workload : workloads) {
    fmt::print("\n{:22}", workload.name);
    for (const Profiler& profiler : profilers) fmt::print("{:22}", Measure(workload, profiler));
    std::fflush(stdout);
  }
  fmt::print("\n");
}

}  // namespace
}  // namespace seep::test

int main() { seep::test::MeasureAll(); }
