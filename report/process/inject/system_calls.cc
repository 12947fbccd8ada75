#include "report/process/inject/system_calls.h"

#include <sys/syscall.h>

#include <algorithm>
#include <array>

#include "interpose/platform/syscall.h"

namespace seep {
namespace {

// signal(7) lists these. The calls on sockets fail only if the socket has a timeout.
constexpr auto kFailAfterStop = std::to_array<long>(
    {kEpollWait,     SYS_epoll_pwait,  kEpollPwait2, SYS_rt_sigtimedwait, SYS_semop,
     SYS_semtimedop, SYS_io_getevents, SYS_read,     SYS_readv,           SYS_recvfrom,
     SYS_recvmsg,    SYS_recvmmsg,     SYS_accept,   SYS_accept4,         SYS_connect,
     SYS_write,      SYS_writev,       SYS_sendto,   SYS_sendmsg,         SYS_sendmmsg,
     SYS_sendfile,   SYS_splice,       kIoUringEnter});

constexpr auto kRestartedExactly = std::to_array<long>(
    {SYS_nanosleep, SYS_clock_nanosleep, kPoll, SYS_ppoll, kSelect, SYS_pselect6, SYS_futex,
     SYS_restart_syscall, kPause, SYS_rt_sigsuspend, SYS_wait4, SYS_waitid, SYS_flock});

constexpr auto kCriticalCalls = std::to_array<long>(
    {SYS_mmap, SYS_munmap, SYS_mremap, SYS_mprotect, SYS_madvise, SYS_brk, SYS_clone, kFork, kVfork,
     SYS_rt_sigprocmask, SYS_rt_sigreturn, SYS_execve, SYS_exit, SYS_exit_group});

}  // namespace

bool FailsAfterStop(long number) { return std::ranges::count(kFailAfterStop, number) > 0; }

bool IsRestartedExactly(long number) { return std::ranges::count(kRestartedExactly, number) > 0; }

bool IsCriticalCall(long number) { return std::ranges::count(kCriticalCalls, number) > 0; }

}  // namespace seep
