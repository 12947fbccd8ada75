#include "interpose/base/seccomp_filter.h"

#include <sys/prctl.h>

#include <algorithm>
#include <array>
#include <span>

#include "interpose/base/newer_linux.h"
#include "interpose/base/optional_calls.h"
#include "interpose/base/system.h"

namespace seep {
namespace {

// Those of the hooks, of the housekeeper, and of starting one in a child.
constexpr auto kSystemCalls = std::to_array<int>(
    {SYS_clock_gettime, SYS_clone,          SYS_close,       SYS_flock,   SYS_fstat,  SYS_ftruncate,
     SYS_futex,         SYS_getcwd,         SYS_getpid,      SYS_getppid, SYS_gettid, SYS_madvise,
     SYS_mmap,          SYS_munmap,         SYS_newfstatat,  SYS_openat,  SYS_prctl,  SYS_pread64,
     SYS_pwrite64,      SYS_rt_sigprocmask, SYS_sigaltstack, SYS_ioctl,   SYS_fcntl,  kCloseRange});

// Those of loading the library, and of starting a recording in memory.
constexpr auto kAttachCalls =
    std::to_array<int>({kClone3, SYS_exit, SYS_mprotect, SYS_poll, SYS_read, SYS_readlinkat,
                        SYS_set_robust_list, SYS_tgkill, SYS_tkill});

constexpr auto kCpuSamplingCalls =
    std::to_array<int>({SYS_arch_prctl, SYS_getrlimit, SYS_rt_sigaction, SYS_rt_sigreturn,
                        SYS_timer_create, SYS_timer_delete, SYS_timer_gettime, SYS_timer_settime});

constinit std::atomic<bool> forbids_cpu_sampling{false};

// Runs the classic BPF program, as far as seccomp filters use it; on anything else it assumes the
// worst.
uint32_t ActionFor(std::span<const sock_filter> program, const seccomp::Call& call) {
  uint32_t accumulator = 0;
  for (size_t at = 0; at < program.size(); ++at) {
    const sock_filter& step = program[at];
    const auto branch = [&](bool taken) { at += taken ? step.jt : step.jf; };
    switch (step.code) {
      case BPF_LD | BPF_W | BPF_ABS:
        if (step.k > sizeof call - sizeof accumulator) return seccomp::kKill;
        accumulator = Load<uint32_t>(reinterpret_cast<uintptr_t>(&call) + step.k);
        break;
      case BPF_ALU | BPF_AND:
        accumulator &= step.k;
        break;
      case BPF_JMP:
        at += step.k;
        break;
      case BPF_JMP | BPF_JEQ:
        branch(accumulator == step.k);
        break;
      case BPF_JMP | BPF_JGT:
        branch(accumulator > step.k);
        break;
      case BPF_JMP | BPF_JGE:
        branch(accumulator >= step.k);
        break;
      case BPF_JMP | BPF_JSET:
        branch((accumulator & step.k) != 0);
        break;
      case BPF_RET:
        return step.k & seccomp::kActionBits;
      default:
        return seccomp::kKill;
    }
  }
  return seccomp::kKill;
}

bool IsFatal(std::span<const sock_filter> filter, std::span<const int> calls) {
  return std::ranges::any_of(calls, [filter](int number) {
    const seccomp::Call call{
        number, kAuditArchitecture, 0, {number == SYS_prctl ? PR_GET_NAME : 0U}};
    const uint32_t action = ActionFor(filter, call);
    return action != seccomp::kAllow && action != seccomp::kLog && action != seccomp::kErrno;
  });
}

bool IsReadableRange(const void* start, size_t bytes) {
  const auto first = reinterpret_cast<uintptr_t>(start);
  for (size_t at = 0; at < bytes; at += kPageBytes) {
    if (!IsReadable(first + at)) return false;
  }
  return bytes > 0 && IsReadable(first + bytes - 1);
}

}  // namespace

bool AdaptToSandbox(const sock_fprog* filter) {
  // Libraries probe for seccomp with a null filter, which the kernel refuses.
  if (!IsReadableRange(filter, sizeof *filter) ||
      !IsReadableRange(filter->filter, filter->len * sizeof(sock_filter))) {
    return true;
  }
  for (const int& call : kOptionalCalls) {
    if (IsFatal({filter->filter, filter->len}, {&call, 1})) IsForbidden(call) = true;
  }
  if (EndangersCpuSampling({filter->filter, filter->len})) forbids_cpu_sampling = true;
  return !IsFatal({filter->filter, filter->len}, kSystemCalls);
}

bool SandboxForbidsCpuSampling() { return forbids_cpu_sampling; }

bool EndangersCpuSampling(std::span<const sock_filter> filter) {
  return IsFatal(filter, kCpuSamplingCalls);
}

bool EndangersAttach(std::span<const sock_filter> filter) {
  return IsFatal(filter, kSystemCalls) || IsFatal(filter, kOptionalCalls) ||
         IsFatal(filter, kAttachCalls);
}

}  // namespace seep
