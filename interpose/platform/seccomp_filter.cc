#include "interpose/platform/seccomp_filter.h"

#include <sys/prctl.h>

#include <algorithm>
#include <cstring>

#include "interpose/platform/newer_linux.h"

namespace seep {
namespace {

// The calls of the hooks, of the background thread, and of starting that thread in a child.
constexpr auto kSystemCalls = std::to_array<int>(
    {SYS_clock_gettime, SYS_clone,          SYS_close,       SYS_flock,   SYS_fstat,  SYS_ftruncate,
     SYS_futex,         SYS_getcwd,         SYS_getpid,      SYS_getppid, SYS_gettid, SYS_madvise,
     SYS_mmap,          SYS_munmap,         SYS_newfstatat,  SYS_openat,  SYS_prctl,  SYS_pread64,
     SYS_pwrite64,      SYS_rt_sigprocmask, SYS_sigaltstack, SYS_ioctl,   SYS_fcntl,  kCloseRange});

// The calls that load the library and start a recording in memory.
constexpr auto kAttachCalls =
    std::to_array<int>({kClone3, SYS_exit, SYS_mprotect, SYS_poll, SYS_read, SYS_readlinkat,
                        SYS_set_robust_list, SYS_tgkill, SYS_tkill});

constexpr auto kCpuSamplingCalls =
    std::to_array<int>({SYS_arch_prctl, SYS_getrlimit, SYS_rt_sigaction, SYS_rt_sigreturn,
                        SYS_timer_create, SYS_timer_delete, SYS_timer_gettime, SYS_timer_settime});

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
        std::memcpy(&accumulator, reinterpret_cast<const char*>(&call) + step.k,
                    sizeof accumulator);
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

}  // namespace

bool IsFatal(std::span<const sock_filter> filter, std::span<const int> calls) {
  return std::ranges::any_of(calls, [filter](int number) {
    const seccomp::Call call{
        number, kAuditArchitecture, 0, {number == SYS_prctl ? PR_GET_NAME : 0U}};
    const uint32_t action = ActionFor(filter, call);
    return action != seccomp::kAllow && action != seccomp::kLog && action != seccomp::kErrno;
  });
}

bool EndangersRecording(std::span<const sock_filter> filter) {
  return IsFatal(filter, kSystemCalls);
}

bool EndangersCpuSampling(std::span<const sock_filter> filter) {
  return IsFatal(filter, kCpuSamplingCalls);
}

bool EndangersAttach(std::span<const sock_filter> filter) {
  return IsFatal(filter, kSystemCalls) || IsFatal(filter, kOptionalCalls) ||
         IsFatal(filter, kAttachCalls);
}

}  // namespace seep
