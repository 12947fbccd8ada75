#include "interpose/sources/wall/blocking_calls.h"

namespace seep {

ThreadState StateOf(const ThreadActivity& activity) {
  if (activity.is_running) return ThreadState::kRunning;
  switch (activity.call) {
    case SYS_futex:
    case SYS_semop:
    case SYS_semtimedop:
    case SYS_flock:
      return ThreadState::kWaiting;
    case SYS_nanosleep:
    case SYS_clock_nanosleep:
    case kPause:
    case SYS_rt_sigsuspend:
    case SYS_rt_sigtimedwait:
      return ThreadState::kSleeping;
    case kPoll:
    case SYS_ppoll:
    case kSelect:
    case SYS_pselect6:
    case kEpollWait:
    case SYS_epoll_pwait:
    case SYS_accept:
    case SYS_accept4:
    case kEpollPwait2:
    case kIoUringEnter:
      return ThreadState::kPolling;
    case SYS_read:
    case SYS_readv:
    case SYS_pread64:
    case SYS_preadv:
    case SYS_recvfrom:
    case SYS_recvmsg:
    case kRecvmmsg:
    case SYS_write:
    case SYS_writev:
    case SYS_pwrite64:
    case SYS_pwritev:
    case SYS_sendto:
    case SYS_sendmsg:
    case kSendmmsg:
    case SYS_sendfile:
    case SYS_connect:
    case SYS_fsync:
    case SYS_fdatasync:
    case SYS_msync:
      return ThreadState::kInputOutput;
    default:
      return ThreadState::kInKernel;
  }
}

}  // namespace seep
