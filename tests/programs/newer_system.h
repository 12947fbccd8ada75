// The programs are built for glibc 2.12 too, whose headers lack what the running kernel has.
#pragma once

#include <pthread.h>
#include <unistd.h>

#if __GLIBC_PREREQ(2, 34)

#include <linux/seccomp.h>
#include <sys/random.h>
#include <threads.h>

#else

#define MADV_FREE 8
#define MADV_HUGEPAGE 14
#define PR_SET_NO_NEW_PRIVS 38
#define PR_SET_PTRACER 0x59616d61
#define PR_SET_PTRACER_ANY (-1UL)
#define SECCOMP_FILTER_FLAG_TSYNC 1
#define SECCOMP_MODE_FILTER 2
#define SECCOMP_RET_ALLOW 0x7fff0000U
#define SECCOMP_RET_ERRNO 0x00050000U
#define SECCOMP_RET_KILL_PROCESS 0x80000000U
#define SECCOMP_SET_MODE_FILTER 1
#define SYS_close_range 436
#define SYS_getrandom 318
#define SYS_memfd_create 319
#define SYS_seccomp 317

inline void closefrom(unsigned first) { syscall(SYS_close_range, first, ~0U, 0); }
inline int pthread_clockjoin_np(pthread_t thread, void** result, clockid_t, const timespec* end) {
  return pthread_timedjoin_np(thread, result, end);
}
inline long getrandom(void* bytes, size_t size, unsigned flags) {
  return syscall(SYS_getrandom, bytes, size, flags);
}

#endif
