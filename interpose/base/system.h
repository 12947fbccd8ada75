// What the guest asks of the kernel. Nothing here locks, allocates or touches errno.
#pragma once

#include <sys/resource.h>

#include <atomic>
#include <cstdint>
#include <span>
#include <string_view>

#include "interpose/platform/syscall.h"

namespace seep {

inline constexpr uint64_t kMicrosecond = 1000;
inline constexpr uint64_t kMillisecond = 1000 * kMicrosecond;
inline constexpr uint64_t kSecond = 1000 * kMillisecond;

// Real time, for timeouts. The times in a recording come from clock.h.
uint64_t MonotonicNanos();
// For a host that forbids itself the CPU's counter, which libc's clock reads.
void AvoidFastClock();
uint64_t UnixNanos();
uint64_t ProcessCpuNanos();
uint64_t ThreadCpuNanos();

struct ContextSwitches {
  int64_t waits = 0;
  int64_t preemptions = 0;
};
// Takes RUSAGE_SELF or RUSAGE_THREAD.
ContextSwitches CountContextSwitches(int whose);

uint64_t ProcessAgeNanos();  // 0 without /proc
bool IsForkWithoutExec();
int ProcessId();
int ThreadId();
uint64_t CountThreads();  // 0 without /proc

void SleepNanos(uint64_t nanos);

// Sleeps while `word` holds `expected`. May return early. Returns false on timeout.
bool FutexWait(std::atomic<uint32_t>& word, uint32_t expected, uint64_t timeout_nanos);
void FutexWake(std::atomic<uint32_t>& word, int waiters);

// Returns whether the page that holds `address` can be read right now. It never faults.
bool IsReadable(uintptr_t address);
// Copies what can be read from `address` on, and returns how much that was. It never faults, even
// if the memory is being unmapped. It returns 0 if a sandbox forbids it.
size_t CopyReadable(uintptr_t address, std::span<char> into);

// Returns a descriptor that closes on exec, or -errno.
int OpenFile(const char* path, int flags, int mode = 0);
void CloseFile(int descriptor);

uint64_t DescriptorLimit();  // the soft one

// Lifts the soft limit on descriptors to the hard one until the end of the scope. It does so only
// in a slice of a host with one thread, which stands still and so cannot see it.
class LiftedDescriptorLimit {
 public:
  LiftedDescriptorLimit();
  LiftedDescriptorLimit(const LiftedDescriptorLimit&) = delete;
  LiftedDescriptorLimit& operator=(const LiftedDescriptorLimit&) = delete;
  ~LiftedDescriptorLimit();

  explicit operator bool() const { return is_lifted_; }

 private:
  rlimit before_{};
  bool is_lifted_ = false;
};

// Always creates a new file: stacks and command lines are private, and what is there may have been
// planted.
int CreatePrivateFile(const char* path);
long Unlink(const char* path);
long Rename(const char* from, const char* to);

// Returns whether the folder's file system waits for a server, or for a program as FUSE does.
bool IsRemoteFolder(const char* path);

// Returns a view of `buffer`, which is empty on error.
std::string_view WorkingFolder(std::span<char> buffer);

// Returns the first bytes of a file, or nothing on error.
std::string_view ReadStart(int descriptor, std::span<char> buffer);
std::string_view ReadStart(const char* path, std::span<char> buffer);

// Returns whether all of it was read.
bool ReadAt(int descriptor, void* into, size_t size, uint64_t offset);

// Returns whether all of `bytes` was written. SIGXFSZ must be blocked, also for the next function.
bool WriteAt(int descriptor, std::string_view bytes, uint64_t offset);

// Returns the errno of a failed WriteAt() that was to end at this offset.
int WhyNotWritable(int descriptor, uint64_t offset);

// Writes a line to standard error. Only the host's threads may call it, since the worker's thread
// has a descriptor table of its own.
void PrintError(std::initializer_list<std::string_view> parts);

template <typename T>
T Load(uintptr_t address) {
  T value;
  __builtin_memcpy(&value, reinterpret_cast<const void*>(address), sizeof(T));
  return value;
}

}  // namespace seep
