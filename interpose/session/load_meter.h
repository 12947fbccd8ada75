// Measures how many CPUs the process keeps busy, which decides how much seep may cost it.
#pragma once

#include <cstdint>
#include <optional>

#include "interpose/base/clock.h"
#include "interpose/base/system.h"

namespace seep {

class LoadMeter {
 public:
  // Returns the load since the last measurement, or nothing if that was too recent.
  std::optional<double> Measure(uint64_t now) {
    if (now < time_ + kShortestSpan) return std::nullopt;
    const uint64_t cpu = clock::ProcessCpu();
    const double cpus = static_cast<double>(cpu - cpu_) / static_cast<double>(now - time_);
    recent_cpus_ += (cpus - recent_cpus_) / 8;
    is_busy_ = cpus >= kBusyCpus;
    time_ = now;
    cpu_ = cpu;
    return cpus;
  }

  // This goes by the last measurement.
  bool IsBusy() const { return is_busy_; }
  // A busy process may be held up for a tick or two, so this goes by a moving average.
  bool IsMostlyIdle() const { return recent_cpus_ < kBusyCpus; }

 private:
  static constexpr uint64_t kShortestSpan = 20 * kMillisecond;
  static constexpr double kBusyCpus = 0.4;

  bool is_busy_ = false;
  double recent_cpus_ = 1;
  uint64_t time_ = clock::Now();
  uint64_t cpu_ = clock::ProcessCpu();
};

}  // namespace seep
