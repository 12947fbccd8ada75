#include "report/model/units.h"

#include <fmt/core.h>
#include <fmt/format.h>

#include <array>
#include <cmath>

namespace seep {
namespace {

constexpr double kMinute = 60;
constexpr double kHour = 60 * kMinute;
constexpr double kDay = 24 * kHour;

}  // namespace

std::string FormatBytes(double bytes) {
  constexpr std::array kUnits = {"B", "KiB", "MiB", "GiB", "TiB", "PiB"};
  size_t unit = 0;
  for (; std::abs(bytes) >= 999.5 && unit + 1 < kUnits.size(); ++unit) bytes /= 1024;
  return fmt::format("{:.{}f} {}", bytes, unit > 0 && std::abs(bytes) < 99.95 ? 1 : 0,
                     kUnits[unit]);
}

std::string FormatChange(double bytes) { return (bytes > 0 ? "+" : "") + FormatBytes(bytes); }

// The unit of time grows with the run, so that a rate is not extrapolated far beyond what was
// observed.
std::string FormatRate(double bytes_per_second, double run_seconds) {
  if (run_seconds < kMinute) return FormatChange(bytes_per_second) + "/s";
  if (run_seconds < 20 * kMinute) return FormatChange(bytes_per_second * kMinute) + "/min";
  if (run_seconds < 2 * kDay) return FormatChange(bytes_per_second * kHour) + "/h";
  return FormatChange(bytes_per_second * kDay) + "/day";
}

std::string FormatDuration(double seconds) {
  if (seconds < 1) return fmt::format("{:.0f} ms", seconds * 1000);
  if (seconds < 2 * kMinute) return fmt::format("{:.1f} s", seconds);
  if (seconds < 2 * kHour) return fmt::format("{:.0f} min", seconds / kMinute);
  if (seconds < 2 * kDay) return fmt::format("{:.1f} h", seconds / kHour);
  return fmt::format("{:.1f} days", seconds / kDay);
}

std::string FormatNanos(double nanos) {
  constexpr std::array kUnits = {"ns", "µs", "ms", "s"};
  size_t unit = 0;
  for (; std::abs(nanos) >= 999.5 && unit + 1 < kUnits.size(); ++unit) nanos /= 1000;
  const int decimals = unit == 0 || nanos >= 99.95 ? 0 : nanos >= 9.995 ? 1 : 2;
  return nanos == 0 ? "0 s" : fmt::format("{:.{}f} {}", nanos, decimals, kUnits[unit]);
}

std::string FormatShare(double share) {
  if (share > 0 && share < 0.005) return "<1%";
  return share >= 0.995 && share < 1 ? ">99%" : fmt::format("{:.0f}%", 100 * share);
}

std::string FormatCount(double count) {
  return fmt::format("{}", fmt::group_digits(std::llround(count)));
}

std::string FormatCount(double count, const std::string& noun) {
  return fmt::format("{} {}{}", FormatCount(count), noun, std::llround(count) == 1 ? "" : "s");
}

std::string Clock::FormatTime(double seconds) const {
  return counts_dumps ? "dump " + FormatCount(origin + seconds + 1)
                      : FormatDuration(origin + seconds);
}

std::string Clock::FormatSpan(double seconds) const {
  return counts_dumps ? FormatCount(seconds + 1, "dump") : FormatDuration(seconds);
}

std::string Clock::FormatRate(double bytes_per_second, double span) const {
  return counts_dumps ? FormatChange(bytes_per_second) + "/dump"
                      : seep::FormatRate(bytes_per_second, span);
}

}  // namespace seep
