// Every system call that the guest makes, or has libc make. A seccomp filter is judged by this
// table, so a call that is missing here can kill a sandboxed host.
#pragma once

#include <fcntl.h>
#include <linux/futex.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include <array>
#include <bitset>
#include <ctime>

#include "interpose/platform/newer_linux.h"
#include "interpose/platform/syscall.h"

namespace seep {

// What cannot be done without a call.
enum class Purpose {
  kRecording,
  kNothingVital,
  kThread,
  kCpuSampling,
  kCounters,
  kAttaching,
  kPatching,
  kTrial
};

struct UsedCall {
  Purpose purpose;
  int number;
  // A filter may look at these. With them the call fails, or changes nothing outside the process.
  std::array<long, 6> arguments{};
  bool can_be_tried = true;
};

inline constexpr auto kUsedCalls = [] {
  using enum Purpose;
  constexpr long kNoFile = -1;
  constexpr long kBadAddress = 1;
  constexpr long kThreadFlags = CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD |
                                CLONE_SYSVSEM | CLONE_SETTLS | CLONE_PARENT_SETTID |
                                CLONE_CHILD_CLEARTID;
  return std::to_array<UsedCall>({
    {kTrial, SYS_wait4},  // first, so that it is known when the first child has died

        {kRecording, SYS_clock_gettime, {CLOCK_MONOTONIC}}, {kRecording, SYS_close, {kNoFile}},
        {kRecording, SYS_fcntl, {kNoFile, F_GETLK}},
        {kRecording, SYS_fcntl, {kNoFile, F_DUPFD_CLOEXEC}}, {kRecording, SYS_fstat, {kNoFile}},
        {kRecording, SYS_futex, {0, FUTEX_WAIT_PRIVATE}},
        {kRecording, SYS_futex, {0, FUTEX_WAKE_PRIVATE}}, {kRecording, SYS_getpid},
        {kRecording, SYS_gettid},
        {kRecording,
         SYS_mmap,
         {0, 0, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, kNoFile}},
        {kRecording, SYS_munmap},
        {kRecording, SYS_openat, {AT_FDCWD, 0, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC}},
        {kRecording, SYS_pread64, {kNoFile}}, {kRecording, SYS_pwrite64, {kNoFile}},
        {kRecording, SYS_rt_sigprocmask}, {kRecording, SYS_rt_sigtimedwait},

        {kNothingVital, SYS_capget}, {kNothingVital, kCloseRange, {1, 0}},
        {kNothingVital, SYS_faccessat, {AT_FDCWD}}, {kNothingVital, SYS_fchmod, {kNoFile}},
        {kNothingVital, SYS_flock, {kNoFile}}, {kNothingVital, SYS_fstatfs, {kNoFile}},
        {kNothingVital, SYS_ftruncate, {kNoFile}}, {kNothingVital, SYS_getcwd},
        {kNothingVital, SYS_getdents64, {kNoFile}}, {kNothingVital, SYS_geteuid},
        {kNothingVital, SYS_getppid}, {kNothingVital, SYS_getrlimit},
        {kNothingVital, SYS_getrusage}, {kNothingVital, SYS_ioctl, {kNoFile, kPagemapScan}},
        {kNothingVital, SYS_lseek, {kNoFile}}, {kNothingVital, SYS_madvise, {0, 0, MADV_DONTNEED}},
        {kNothingVital, SYS_madvise, {0, 0, MADV_DONTFORK}}, {kNothingVital, kMemfdCreate},
        {kNothingVital, SYS_mlock}, {kNothingVital, kMlock2}, {kNothingVital, SYS_mprotect},
        {kNothingVital, SYS_mremap}, {kNothingVital, SYS_munlock},
        {kNothingVital, SYS_newfstatat, {AT_FDCWD}}, {kNothingVital, SYS_prctl, {PR_GET_NAME}},
        {kNothingVital, SYS_prctl, {PR_SET_NAME}},
        {kNothingVital, kPrlimit, {0, RLIMIT_NOFILE, kBadAddress}},
        {kNothingVital, kProcessVmReadv}, {kNothingVital, SYS_readlinkat, {AT_FDCWD}},
        {kNothingVital, SYS_renameat, {AT_FDCWD, 0, AT_FDCWD}}, {kNothingVital, SYS_sched_yield},
        {kNothingVital, SYS_sigaltstack}, {kNothingVital, SYS_statfs}, {kNothingVital, SYS_tgkill},
        {kNothingVital, SYS_unlinkat, {AT_FDCWD}}, {kNothingVital, SYS_unshare, {CLONE_FILES}},
        {kNothingVital, SYS_write, {kNoFile}},

        {kThread, SYS_clone, {kThreadFlags}, false}, {kThread, kClone3},
        {kThread, SYS_exit, {}, false}, {kThread, SYS_madvise, {0, 0, MADV_DONTNEED}},
        {kThread, SYS_mprotect}, {kThread, kRseq}, {kThread, SYS_rt_sigaction},
        {kThread, SYS_set_robust_list},

#if defined(__x86_64__)
        {kCpuSampling, SYS_arch_prctl},
#endif
        {kCpuSampling, SYS_getrlimit}, {kCpuSampling, SYS_rt_sigaction},
        {kCpuSampling, SYS_rt_sigreturn, {}, false}, {kCpuSampling, SYS_timer_create},
        {kCpuSampling, SYS_timer_delete}, {kCpuSampling, SYS_timer_gettime},
        {kCpuSampling, SYS_timer_settime},

        {kCounters, SYS_perf_event_open}, {kCounters, SYS_read, {kNoFile}},

        {kAttaching, kMemfdCreate}, {kAttaching, SYS_mprotect},
        {kAttaching, SYS_newfstatat, {AT_FDCWD}},
#if defined(__x86_64__)
        {kAttaching, SYS_poll},
#else
        {kAttaching, SYS_ppoll, {0, 0, kBadAddress}}, {kAttaching, SYS_rt_sigreturn, {}, false},
        {kAttaching, SYS_sigaltstack},
#endif
        {kAttaching, SYS_read, {kNoFile}}, {kAttaching, SYS_tkill},

        {kPatching, SYS_mprotect, {0, 0, PROT_READ | PROT_WRITE | PROT_EXEC}},
  });
}();

using CallSet = std::bitset<kSyscallNumbers>;

inline CallSet CallsFor(Purpose purpose) {
  CallSet calls;
  for (const UsedCall& call : kUsedCalls) {
    if (call.purpose == purpose) calls[call.number] = true;
  }
  return calls;
}

}  // namespace seep
