// Decides when to take a census, whose cost grows with the process: from a fraction of a
// millisecond to a tenth of a second. Each one is paid for by a wait in proportion.
#pragma once

#include <algorithm>
#include <cstdint>

#include "interpose/base/system.h"

namespace seep {

class CensusSchedule {
 public:
  struct Reading {
    uint64_t nanos;  // since the start
    uint64_t resident;
    uint64_t recorded;  // what the hooks have as live
    bool is_host_busy = false;
  };

  bool IsDue(const Reading& now) const {
    // The growth before an OOM kill must be measured. In all, these cost three times the last one.
    const uint64_t smallest_surge = now.is_host_busy ? kSmallestSurgeWhenBusy : kSmallestSurge;
    if (now.resident > highest_ + std::max(highest_ / 2, smallest_surge)) return true;
    if (now.nanos < std::max(paid_until_, kShortestWait)) return false;
    const auto differs = [this](uint64_t a, uint64_t b, uint64_t share) {
      return std::max(a, b) - std::min(a, b) > last_.resident / share;
    };
    return differs(now.resident, last_.resident, 512) ||
           differs(now.recorded, last_.recorded, 16) ||
           now.nanos >= paid_until_ + kExtraWaitsWhenLevel * wait_;
  }

  void Taken(const Reading& now, uint64_t measured_nanos) {
    // On a virtual machine, any one census may seem to cost many times what it does.
    const uint64_t cpu_nanos = std::min(measured_nanos, 2 * last_nanos_ + kMillisecond);
    last_nanos_ = measured_nanos;
    uint64_t price = cpu_nanos * kShareOfCpu;
    // A run of a few seconds needs enough censuses to judge, so cheap ones come sooner at first,
    // unless the host would feel that.
    if (cpu_nanos <= kCheap && !now.is_host_busy) {
      price = std::clamp(now.nanos / kFewestPerAge, cpu_nanos * kShareAtFirst, price);
    }
    wait_ = std::max({price, kShortestWait, now.nanos / kMostPerAge});
    paid_until_ = std::max(paid_until_ + price, now.nanos + wait_);
    last_ = now;
    highest_ = std::max(highest_, now.resident);
  }

 private:
  static constexpr uint64_t kShareOfCpu = 400;  // one part in this many
  static constexpr uint64_t kShareAtFirst = 50;
  static constexpr uint64_t kCheap = 8 * kMillisecond;
  static constexpr uint64_t kFewestPerAge = 16;
  static constexpr uint64_t kMostPerAge = 128;
  static constexpr uint64_t kShortestWait = 100 * kMillisecond;
  static constexpr uint64_t kExtraWaitsWhenLevel = 2;
  static constexpr uint64_t kSmallestSurge = 4 << 20;
  static constexpr uint64_t kSmallestSurgeWhenBusy = 32 << 20;

  Reading last_{};
  uint64_t last_nanos_ = 0;
  uint64_t highest_ = 0;
  uint64_t wait_ = 0;
  uint64_t paid_until_ = 0;
};

}  // namespace seep
