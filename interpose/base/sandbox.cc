#include "interpose/base/sandbox.h"

#include <sys/resource.h>
#include <sys/wait.h>

#include <algorithm>
#include <atomic>

#include "interpose/base/system.h"
#include "interpose/platform/cpu.h"
#include "interpose/platform/seccomp_filter.h"

namespace seep::sandbox {
namespace {

constinit std::atomic<bool> has_examined_inherited{false};
constinit std::atomic<bool> has_inherited_filter{false};

bool IsReadableRange(const void* start, size_t bytes) {
  const auto first = reinterpret_cast<uintptr_t>(start);
  for (size_t at = 0; at < bytes; at += PageBytes()) {
    if (!IsReadable(first + at)) return false;
  }
  return bytes > 0 && IsReadable(first + bytes - 1);
}

// This makes only calls that the loader has made too.
bool MayHaveFilter() {
  const int file = OpenFile("/proc/self/status", O_RDONLY);
  if (file < 0) return true;
  std::array<char, 4096> buffer;
  const long length = Syscall(SYS_read, file, buffer.data(), buffer.size());
  CloseFile(file);
  const std::string_view status(buffer.data(), std::max(length, 0L));
  if (status.find("\nSeccomp:\t0") != std::string_view::npos) return false;
  // Before Linux 3.8 there is no such line. Many groups can push it out of the buffer.
  return status.find("\nSeccomp:") != std::string_view::npos || status.size() == buffer.size();
}

// After unshare(CLONE_NEWPID) the next child is the namespace's first process, and its end would
// make all later forks fail. Until it exists, this link leads nowhere.
bool AwaitsFirstOfNamespace() {
  const auto opens = [](int flags) {
    const int file = OpenFile("/proc/self/ns/pid_for_children", kOpenPath | flags);
    CloseFile(file);
    return file >= 0;
  };
  return !opens(0) && opens(O_NOFOLLOW);
}

// The child keeps the number of its current call in shared memory, or one of these.
constexpr int kNotBegun = -1;
constexpr int kAllTried = -2;

[[noreturn]] void TryCalls(std::atomic<int>& current, bool of_counters) {
  // The kernel dumps no core at a limit of one byte, not even into a pipe.
  const rlimit no_core{1, 1};
  current = kPrlimit;
  Syscall(kPrlimit, 0, RLIMIT_CORE, &no_core, nullptr);
  current = SYS_prctl;
  Syscall(SYS_prctl, PR_SET_DUMPABLE, 0);
  for (const UsedCall& call : kUsedCalls) {
    if (!call.can_be_tried || forbidden_calls[call.number] ||
        (call.purpose == Purpose::kCounters) != of_counters)
      continue;
    current = call.number;
    EnterKernel(call.number, call.arguments);
  }
  current = kAllTried;
  for (;;) EnterKernel(SYS_exit_group, {});
}

// Returns whether all calls were tried. A child dies at its first forbidden call, and the next one
// passes over that.
bool RunTrials(std::atomic<int>& current, bool of_counters) {
  do {
    current = kNotBegun;
    // The host gets no signal from such a child, and its wait() does not see it.
    const long child = Syscall(SYS_clone, CLONE_VFORK);
    if (child == 0) TryCalls(current, of_counters);
    if (child < 0 || current == kNotBegun) return false;
    if (current != kAllTried) forbidden_calls[current] = true;
    Syscall(SYS_wait4, child, nullptr, __WALL, nullptr);
  } while (current != kAllTried);
  return true;
}

// Returns whether the calls are known now.
bool TryInChild(bool of_counters) {
  const long page = Syscall(SYS_mmap, nullptr, PageBytes(), PROT_READ | PROT_WRITE,
                            MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  const bool is_known = page > 0 && !AwaitsFirstOfNamespace() &&
                        RunTrials(*reinterpret_cast<std::atomic<int>*>(page), of_counters);
  if (page > 0) Syscall(SYS_munmap, page, PageBytes());
  return is_known;
}

}  // namespace

CallSet Examine(const sock_fprog* filter) {
  // Libraries probe for seccomp with a null filter, which the kernel refuses.
  if (!IsReadableRange(filter, sizeof *filter) ||
      !IsReadableRange(filter->filter, filter->len * sizeof(sock_filter))) {
    return {};
  }
  return FatalCalls({filter->filter, filter->len});
}

void Forbid(const CallSet& calls) {
  for (const UsedCall& call : kUsedCalls) {
    if (calls[call.number]) forbidden_calls[call.number] = true;
  }
}

void ExamineInherited() {
  if (has_examined_inherited.exchange(true) || !MayHaveFilter()) return;
  has_inherited_filter = true;
  // Without a trial, seep keeps to the calls that it cannot record without.
  if (!TryInChild(false)) Forbid(~CallsFor(Purpose::kRecording));
}

void ExamineInheritedForCounters() {
  if (has_inherited_filter && Allows(Purpose::kCounters) && !TryInChild(true))
    forbidden_calls[SYS_perf_event_open] = true;
}

bool Allows(Purpose purpose) {
  return std::ranges::none_of(kUsedCalls, [purpose](const UsedCall& call) {
    return call.purpose == purpose && forbidden_calls[call.number];
  });
}

}  // namespace seep::sandbox
