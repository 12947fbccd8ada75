// For programs whose recordings span four weeks.
#pragma once

#include <sys/stat.h>

#include "tests/support/profiling.h"

namespace seep::test {

inline constexpr double kFourWeeks = 28 * 24 * 3600;

inline const std::string kFourWeeksArgument = std::to_string(static_cast<int>(kFourWeeks));

struct FileHistory {
  off_t largest = 0;
  int times_shrunk = 0;
};

// Watches the size of a file until the process has ended.
inline FileHistory WatchFile(const std::string& path, const Process& process) {
  FileHistory history;
  off_t previous = 0;
  WaitUntil(
      [&] {
        struct stat status {};
        stat(path.c_str(), &status);
        history.largest = std::max(history.largest, status.st_size);
        history.times_shrunk += status.st_size < std::exchange(previous, status.st_size) ? 1 : 0;
        return process.HasEnded();
      },
      std::chrono::minutes(5));
  return history;
}

// Within the default caps, and with the 2,000 blocks of 100 KiB that the program leaked.
inline void ExpectBoundedWeeks(const Json& report, const FileHistory& file,
                               const std::string& site) {
  EXPECT_LE(file.largest, 64e6);
  EXPECT_GE(report["process"]["recorded_seconds"], kFourWeeks);
  EXPECT_LE(
      std::ranges::max(report["memory"]["history"]["parts"]["seep"].get<std::vector<double>>()),
      64e6);
  const auto leak = std::ranges::find_if(report["suspects"], [&](const Json& each) {
    return each["site"].get<std::string>().starts_with(site);
  });
  ASSERT_NE(leak, report["suspects"].end()) << report["undecided"] << report["warnings"];
  EXPECT_NEAR((*leak)["bytes"].get<double>(), 2000 * 100 * 1024,
              2.5 * (*leak)["bytes_error"].get<double>() + 5e6);
}

}  // namespace seep::test
