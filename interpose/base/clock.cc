#include "interpose/base/clock.h"

#include "interpose/base/dynamic_section.h"

namespace seep::clock {
namespace {

constinit std::atomic<format::ManualClock*> manual{nullptr};
// It wraps around if the worker goes on on a thread that has run less, and the sum is still right.
constinit uint64_t unmetered_nanos = 0;

}  // namespace

void Choose() {
  void* get = FindForeignDefinition(format::kManualClockSymbol);
  manual = get == nullptr ? nullptr : reinterpret_cast<format::GetManualClock>(get)();
}

format::ManualClock* Manual() { return manual.load(std::memory_order_acquire); }

uint64_t Now() { return Manual() != nullptr ? Manual()->nanos.load() : MonotonicNanos(); }

uint64_t MeteredCpu() { return ThreadCpuNanos() - unmetered_nanos; }

UnmeteredScope::~UnmeteredScope() { unmetered_nanos += ThreadCpuNanos() - start_; }

}  // namespace seep::clock
