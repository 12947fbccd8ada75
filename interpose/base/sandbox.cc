#include "interpose/base/sandbox.h"

#include <algorithm>
#include <atomic>

#include "interpose/base/system.h"
#include "interpose/platform/cpu.h"
#include "interpose/platform/seccomp_filter.h"

namespace seep::sandbox {
namespace {

// One bit for each of kOptionalCalls, and then one for the sampling of CPU time.
constinit std::atomic<uint32_t> forbidden{0};
constexpr uint32_t kCpuSamplingBit = 1U << kOptionalCalls.size();

uint32_t BitOf(long call) {
  return 1U << (std::ranges::find(kOptionalCalls, call) - kOptionalCalls.begin());
}

bool IsReadableRange(const void* start, size_t bytes) {
  const auto first = reinterpret_cast<uintptr_t>(start);
  for (size_t at = 0; at < bytes; at += kPageBytes) {
    if (!IsReadable(first + at)) return false;
  }
  return bytes > 0 && IsReadable(first + bytes - 1);
}

}  // namespace

bool Admit(const sock_fprog* filter) {
  // Libraries probe for seccomp with a null filter, which the kernel refuses.
  if (!IsReadableRange(filter, sizeof *filter) ||
      !IsReadableRange(filter->filter, filter->len * sizeof(sock_filter))) {
    return true;
  }
  const std::span<const sock_filter> program(filter->filter, filter->len);
  for (const int& call : kOptionalCalls) {
    if (IsFatal(program, {&call, 1})) forbidden |= BitOf(call);
  }
  if (EndangersCpuSampling(program)) forbidden |= kCpuSamplingBit;
  return !EndangersRecording(program);
}

bool Forbids(long call) { return (forbidden & BitOf(call)) != 0; }

bool ForbidsCpuSampling() { return (forbidden & kCpuSamplingBit) != 0; }

}  // namespace seep::sandbox
