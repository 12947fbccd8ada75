// Formats sizes, times and counts for people. report/page/format.js does the same for the page.
#pragma once

#include <string>

namespace seep {

std::string FormatBytes(double bytes);                                // "812 MiB"
std::string FormatChange(double bytes);                               // "+24 MiB"
std::string FormatRate(double bytes_per_second, double run_seconds);  // "+1.1 GiB/h"
std::string FormatDuration(double seconds);                           // "42 min"
std::string FormatNanos(double nanos);                                // "1.25 s"
std::string FormatCount(double count);                                // "3,180"
std::string FormatCount(double count, const std::string& noun);       // "3,180 blocks"
std::string FormatShare(double share);  // "40%", but never rounded to all or none

// Formats the times of a profile, which may be a part of a run, or a series of dumps without times.
struct Clock {
  double origin = 0;  // the time in the run from which they count
  bool counts_dumps = false;

  std::string FormatTime(double seconds) const;  // "42 min", "dump 3"
  std::string FormatSpan(double seconds) const;  // "42 min", "12 dumps"
  std::string FormatRate(double bytes_per_second, double span) const;
};

}  // namespace seep
