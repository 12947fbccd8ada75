// Runs a program while seep's clock goes through four weeks.
#pragma once

#include <sys/stat.h>

#include "tests/support/profiling.h"

namespace seep::test {

inline constexpr double kFourWeeks = 28 * 24 * 3600;

inline std::map<std::string, std::string> FastClock(const std::string& recording,
                                                    const std::string& seconds) {
  return {{"LD_PRELOAD", kLibrary + ":" + Program("libfast_clock.so")},
          {"SEEP_OUTPUT", recording},
          {"FAST_CLOCK_SECONDS", seconds}};
}

struct FileHistory {
  off_t largest = 0;
  int times_shrunk = 0;
};

// Until the process has ended, or `is_enough` says so.
inline FileHistory WatchFile(const std::string& path, const Process& process,
                             const std::function<bool(const FileHistory&)>& is_enough = {}) {
  FileHistory history;
  off_t previous = 0;
  WaitUntil(
      [&] {
        struct stat status {};
        stat(path.c_str(), &status);
        history.largest = std::max(history.largest, status.st_size);
        history.times_shrunk += status.st_size < std::exchange(previous, status.st_size) ? 1 : 0;
        return (is_enough && is_enough(history)) ||
               ReadFile("/proc/" + std::to_string(process.pid()) + "/stat").find(") Z ") !=
                   std::string::npos;
      },
      std::chrono::minutes(5));
  return history;
}

// Within the default caps, and with the blocks of 100 KiB that the program leaked.
inline void ExpectBoundedWeeks(const Json& report, const FileHistory& file, const std::string& site,
                               double blocks) {
  EXPECT_LE(file.largest, 64e6);
  EXPECT_GE(report["process"]["recorded_seconds"], kFourWeeks);
  EXPECT_LE(
      std::ranges::max(report["memory"]["history"]["parts"]["seep"].get<std::vector<double>>()),
      64e6);
  const auto leak = std::ranges::find_if(report["suspects"], [&](const Json& each) {
    return each["site"].get<std::string>().starts_with(site);
  });
  ASSERT_NE(leak, report["suspects"].end()) << report["undecided"] << report["warnings"];
  EXPECT_NEAR((*leak)["bytes"].get<double>(), blocks * 100 * 1024,
              2.5 * (*leak)["bytes_error"].get<double>() + 5e6);
}

}  // namespace seep::test
