#include "interpose/base/system.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/uio.h>

#include <algorithm>
#include <cerrno>
#include <ctime>

#include "interpose/base/fixed_string.h"
#include "interpose/base/safe_point.h"
#include "interpose/base/signal_block.h"
#include "interpose/platform/cpu.h"
#include "interpose/platform/newer_linux.h"
#include "interpose/platform/proc_stat.h"

namespace seep {
namespace {

uint64_t ToNanos(const timespec& time) { return time.tv_sec * kSecond + time.tv_nsec; }

uint64_t ReadClock(clockid_t clock) {
  timespec time{};
  Syscall(SYS_clock_gettime, clock, &time);
  return ToNanos(time);
}

// Before glibc 2.17, clock_gettime crashes until librt's constructor has run. Other constructors
// may allocate before that, so the first readings come from the system call.
constinit bool has_fast_clock = false;
[[gnu::constructor(101)]] void UseFastClock() { has_fast_clock = true; }

// A write beyond RLIMIT_FSIZE also raises a signal, which would kill the host once it is unblocked.
long WriteSome(int descriptor, std::string_view bytes, uint64_t offset) {
  const long written = Syscall(SYS_pwrite64, descriptor, bytes.data(), bytes.size(), offset);
  if (written == -EFBIG) {
    const uint64_t signals = SignalBit(SIGXFSZ);
    const timespec no_wait{};
    Syscall(SYS_rt_sigtimedwait, &signals, nullptr, &no_wait, sizeof signals);
  }
  return written;
}

// Takes the number that proc(5) gives the field. The second, the name, may hold anything.
uint64_t ReadStatField(int number) {
  std::array<char, 512> buffer{};
  std::string_view fields = ReadStart("/proc/self/stat", buffer);
  fields = From(fields, fields.rfind(')') + 2);
  for (int field = 3; field < number; ++field) TakeUntil(fields, ' ');
  return TakeNumber(fields);
}

}  // namespace

uint64_t MonotonicNanos() {
  if (!has_fast_clock) return ReadClock(CLOCK_MONOTONIC);
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);  // through libc for the vDSO; it cannot fail
  return ToNanos(now);
}

void AvoidFastClock() { has_fast_clock = false; }

uint64_t UnixNanos() { return ReadClock(CLOCK_REALTIME); }

uint64_t ProcessCpuNanos() { return ReadClock(CLOCK_PROCESS_CPUTIME_ID); }

uint64_t ThreadCpuNanos() { return ReadClock(CLOCK_THREAD_CPUTIME_ID); }

ContextSwitches CountContextSwitches(int whose) {
  rusage usage{};
  Syscall(SYS_getrusage, whose, &usage);
  return {usage.ru_nvcsw, usage.ru_nivcsw};
}

int ProcessId() { return static_cast<int>(Syscall(SYS_getpid)); }

int ThreadId() { return static_cast<int>(Syscall(SYS_gettid)); }

uint64_t ProcessAgeNanos() {
  constexpr clockid_t kBootClock = 7;
  const uint64_t start = ReadStatField(kStatStartTime) * 10 * kMillisecond;
  const uint64_t now = ReadClock(kBootClock);
  return start == 0 || start > now ? 0 : now - start;
}

bool IsForkWithoutExec() { return (ReadStatField(kStatFlags) & kForkWithoutExecFlag) != 0; }

uint64_t CountThreads() {
  constexpr nlink_t kLinksOfAnyFolder = 2;
  struct stat tasks {};
  const bool exists = Syscall(SYS_newfstatat, AT_FDCWD, "/proc/self/task", &tasks, 0) == 0;
  return exists ? tasks.st_nlink - kLinksOfAnyFolder : 0;
}

bool FutexWait(std::atomic<uint32_t>& word, uint32_t expected, uint64_t timeout_nanos) {
  const timespec timeout{static_cast<time_t>(timeout_nanos / kSecond),
                         static_cast<long>(timeout_nanos % kSecond)};
  return Syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, expected, &timeout) != -ETIMEDOUT;
}

void SleepNanos(uint64_t nanos) {
  std::atomic<uint32_t> never{0};
  FutexWait(never, 0, nanos);
}

void FutexWake(std::atomic<uint32_t>& word, int waiters) {
  Syscall(SYS_futex, &word, FUTEX_WAKE_PRIVATE, waiters);
}

bool IsReadable(uintptr_t address) {
  // The kernel copies the signal set in before it rejects the operation, and every seccomp policy
  // allows this call. A null set would mean "none".
  constexpr int kInvalidOperation = -1;
  const uintptr_t page = PageOf(address);
  return page != 0 &&
         Syscall(SYS_rt_sigprocmask, kInvalidOperation, page, nullptr, sizeof(uint64_t)) == -EINVAL;
}

size_t CopyReadable(uintptr_t address, std::span<char> into) {
  const iovec local{into.data(), into.size()};
  const iovec remote{reinterpret_cast<void*>(address), into.size()};
  // The process's own id would fail once its main thread has ended.
  return std::max(Syscall(kProcessVmReadv, ThreadId(), &local, 1, &remote, 1, 0), 0L);
}

int OpenFile(const char* path, int flags, int mode) {
  const auto open = [&] {
    return static_cast<int>(
        Syscall(SYS_openat, AT_FDCWD, path, flags | O_CLOEXEC | O_NOCTTY, mode));
  };
  const int descriptor = open();
  // A host that leaks memory may leak descriptors too.
  if (descriptor != -EMFILE) return descriptor;
  const LiftedDescriptorLimit lifted;
  return lifted ? open() : descriptor;
}

uint64_t DescriptorLimit() {
  rlimit limit{};
  Syscall(SYS_getrlimit, RLIMIT_NOFILE, &limit);
  return limit.rlim_cur;
}

LiftedDescriptorLimit::LiftedDescriptorLimit() {
  if (!IsOnHostThread() || CountThreads() != 1 ||
      Syscall(kPrlimit, 0, RLIMIT_NOFILE, nullptr, &before_) != 0 ||
      before_.rlim_cur == before_.rlim_max) {
    return;
  }
  const rlimit lifted{before_.rlim_max, before_.rlim_max};
  is_lifted_ = Syscall(kPrlimit, 0, RLIMIT_NOFILE, &lifted, nullptr) == 0;
}

LiftedDescriptorLimit::~LiftedDescriptorLimit() {
  if (is_lifted_) Syscall(kPrlimit, 0, RLIMIT_NOFILE, &before_, nullptr);
}

void CloseFile(int descriptor) {
  if (descriptor >= 0) Syscall(SYS_close, descriptor);
}

int CreatePrivateFile(const char* path) {
  return Unlink(path) == -EPERM ? -EPERM : OpenFile(path, O_RDWR | O_CREAT | O_EXCL, 0600);
}

long Unlink(const char* path) { return Syscall(SYS_unlinkat, AT_FDCWD, path, 0); }

long Rename(const char* from, const char* to) {
  return Syscall(SYS_renameat, AT_FDCWD, from, AT_FDCWD, to);
}

std::string_view ReadStart(int descriptor, std::span<char> buffer) {
  const long length = Syscall(SYS_pread64, descriptor, buffer.data(), buffer.size(), 0);
  return {buffer.data(), length > 0 ? static_cast<size_t>(length) : 0};
}

std::string_view ReadStart(const char* path, std::span<char> buffer) {
  const int descriptor = OpenFile(path, O_RDONLY | O_NONBLOCK);
  const std::string_view content = ReadStart(descriptor, buffer);
  CloseFile(descriptor);
  return content;
}

bool IsRemoteFolder(const char* path) {
  // NFS, CIFS, SMB 2, FUSE, 9P, Ceph, AFS and Lustre.
  constexpr std::array<uint32_t, 8> kRemoteTypes = {0x6969,     0xff534d42, 0xfe534d42, 0x65735546,
                                                    0x01021997, 0x00c36400, 0x6b414653, 0x0bd00bd0};
  struct statfs mount {};
  return Syscall(SYS_statfs, path, &mount) == 0 &&
         std::ranges::count(kRemoteTypes, static_cast<uint32_t>(mount.f_type)) > 0;
}

std::string_view WorkingFolder(std::span<char> buffer) {
  return Syscall(SYS_getcwd, buffer.data(), buffer.size()) > 0 ? buffer.data() : "";
}

bool ReadAt(int descriptor, void* into, size_t size, uint64_t offset) {
  return Syscall(SYS_pread64, descriptor, into, size, offset) == static_cast<long>(size);
}

bool WriteAt(int descriptor, std::string_view bytes, uint64_t offset) {
  while (!bytes.empty()) {
    const long written = WriteSome(descriptor, bytes, offset);
    if (written == -EINTR) continue;
    if (written <= 0) return false;
    bytes.remove_prefix(written);
    offset += written;
  }
  return true;
}

int WhyNotWritable(int descriptor, uint64_t offset) {
  const char zero = 0;
  const long result = WriteSome(descriptor, {&zero, 1}, offset);
  return result < 0 ? static_cast<int>(-result) : EIO;
}

void PrintError(std::initializer_list<std::string_view> parts) {
  FixedString<1024> line("seep: ");
  for (const std::string_view part : parts) {
    for (const char c : part) line.Append(static_cast<unsigned char>(c) < ' ' ? '?' : c);
  }
  line.Append('\n');
  Syscall(SYS_write, 2, line.c_str(), line.view().size());
}

}  // namespace seep
