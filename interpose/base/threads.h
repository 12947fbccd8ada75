// What the kernel tells about the process's other threads, without disturbing them. Only the worker
// may call these, since most open a descriptor for a moment.
#pragma once

#include <dirent.h>
#include <fcntl.h>

#include <array>
#include <cstdint>
#include <optional>

#include "interpose/base/system.h"
#include "interpose/format/text.h"

namespace seep {

// Calls visit(id) for each thread. Returns false without /proc.
template <typename Visit>
bool ForEachThread(Visit visit) {
  const int tasks = OpenFile("/proc/self/task", O_RDONLY | O_DIRECTORY);
  if (tasks < 0) return false;
  alignas(dirent64) std::array<char, 4096> buffer;
  for (long size = 0; (size = Syscall(SYS_getdents64, tasks, buffer.data(), buffer.size())) > 0;) {
    for (long at = 0; at < size;) {
      const auto* task = reinterpret_cast<const dirent64*>(&buffer[at]);
      std::string_view name = task->d_name;
      if (const uint64_t thread = TakeNumber(name)) visit(static_cast<int>(thread));
      at += task->d_reclen;
    }
  }
  CloseFile(tasks);
  return true;
}

// The kernel's MAKE_THREAD_CPUCLOCK(thread, CPUCLOCK_SCHED).
constexpr int CpuClockOf(int thread) {
  return static_cast<int>(~static_cast<unsigned>(thread) << 3 | 6);
}

// It stays the same for as long as the thread does not run. It is 0 if the thread has gone.
uint64_t CpuNanosOf(int thread);

using KernelThreadName = std::array<char, 16>;

// It is empty if the thread has gone.
KernelThreadName KernelNameOf(int thread);

struct ThreadActivity {
  static constexpr long kNoCall = -1;  // as in a page fault

  bool is_running = false;  // or waiting for a CPU; the rest is then unknown
  long call = kNoCall;
  std::array<uint64_t, 6> arguments{};
  uintptr_t sp = 0;
  uintptr_t pc = 0;
};

// Returns nothing if the thread has gone, or if the process may not look at itself: the kernel
// forbids that once it has changed its user.
std::optional<ThreadActivity> ActivityOf(int thread);

}  // namespace seep
