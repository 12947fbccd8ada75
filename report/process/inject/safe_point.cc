#include "report/process/inject/safe_point.h"

#include <linux/futex.h>
#include <sys/syscall.h>

#include <algorithm>
#include <span>

#include "report/process/inject/tracee.h"

namespace seep {
namespace {

using Role = RemoteModules::Role;
using Frames = std::span<const RemoteModules::Frame>;

bool IsAny(long number, std::initializer_list<long> numbers) {
  return std::ranges::count(numbers, number) > 0;
}

bool StartsWithAny(const std::string& name, std::initializer_list<std::string_view> starts) {
  const std::string_view bare =
      std::string_view(name).substr(std::min(name.find_first_not_of('_'), name.size()));
  return std::ranges::any_of(starts,
                             [&](std::string_view start) { return bare.starts_with(start); });
}

Frames TakeRun(Frames& frames, Role role) {
  const auto end =
      std::ranges::find_if(frames, [role](const auto& frame) { return frame.role != role; });
  const Frames run(frames.begin(), end);
  frames = {end, frames.end()};
  return run;
}

// A stripped libc names only the function that the program called, and not even that after a jump.
bool IsHarmlessCall(RemoteModules& modules, Frames run, const user_regs_struct& registers) {
  const auto call = static_cast<long>(registers.orig_rax);
  if (call < 0) return false;
  if (call == SYS_futex) {
    // glibc's own locks wait with plain FUTEX_WAIT.
    return (registers.rsi & FUTEX_CMD_MASK) == FUTEX_WAIT_BITSET ||
           StartsWithAny(modules.LibcFunctionAt(run.back().pc),
                         {"pthread_cond", "pthread_mutex", "pthread_join", "sem_", "syscall"});
  }
  if (IsAny(call, {SYS_mmap, SYS_munmap, SYS_mremap, SYS_mprotect, SYS_madvise, SYS_brk, SYS_clone,
                   SYS_fork, SYS_vfork, SYS_rt_sigprocmask, SYS_rt_sigreturn, SYS_execve, SYS_exit,
                   SYS_exit_group})) {
    return false;
  }
  // Neither malloc nor fork waits for anything but a lock.
  return WasBlocked(registers) || run.size() == 1;
}

// memcpy and its kin have no names in a stripped libc. But they alone use wide vectors or string
// instructions, and have no frame.
bool IsInStringFunction(const RemoteMemory& memory, const user_regs_struct& registers,
                        const RemoteModules::Frame& caller) {
  constexpr uint8_t kVex2 = 0xc5, kVex3 = 0xc4, kEvex = 0x62, kIsWide = 4;
  constexpr uint8_t kRepeat = 0xf3, kMoveByte = 0xa4, kStoreByte = 0xaa;
  std::array<uint8_t, 3> code{};
  uint64_t top = 0;
  return memory.Read(registers.rip, code) && memory.Read(registers.rsp, top) &&
         top == caller.pc + 1 &&
         (code[0] == kEvex || (code[0] == kVex2 && (code[1] & kIsWide) != 0) ||
          (code[0] == kVex3 && (code[2] & kIsWide) != 0) ||
          (code[0] == kRepeat && (code[1] == kMoveByte || code[1] == kStoreByte)));
}

bool IsLookingForFile(Frames& frames, const user_regs_struct& registers, RemoteModules& modules) {
  if (frames[0].role != Role::kLoader ||
      !IsAny(static_cast<long>(registers.orig_rax),
             {SYS_openat, SYS_read, SYS_pread64, SYS_newfstatat, SYS_fstat})) {
    return false;
  }
  Frames outermost_libc;
  while (!TakeRun(frames, Role::kLoader).empty()) outermost_libc = TakeRun(frames, Role::kLibc);
  return !outermost_libc.empty() &&
         StartsWithAny(modules.LibcFunctionAt(outermost_libc.back().pc), {"dlopen"});
}

}  // namespace

Safety JudgeSafety(RemoteModules& modules, const user_regs_struct& registers) {
  const std::vector<RemoteModules::Frame> all = modules.Unwind(registers);
  Frames frames = all;
  if (frames.empty()) return Safety::kUnsafe;
  Safety safety = Safety::kSafe;
  if (frames[0].role == Role::kLibc) {
    const Frames run = TakeRun(frames, Role::kLibc);
    // With nothing beyond it, the thread is starting or ending.
    if (frames.empty()) return Safety::kUnsafe;
    if (!IsHarmlessCall(modules, run, registers)) {
      if (!IsInStringFunction(modules.memory(), registers, frames[0])) return Safety::kUnsafe;
      safety = Safety::kProbablySafe;
    }
  } else if (IsLookingForFile(frames, registers, modules)) {
    safety = Safety::kForStartingThread;
  } else {
    frames = all;
  }

  while (TakeRun(frames, Role::kOther), !frames.empty()) {
    const Frames run = TakeRun(frames, Role::kLibc);
    if (run.empty()) return Safety::kUnsafe;
    const std::string callee = modules.LibcFunctionAt(run.back().pc);
    const bool is_root = StartsWithAny(callee, {"libc_start_main"})
                             ? run.size() <= 2
                             : frames.empty() && run.size() <= 2;
    if (is_root) return safety;
    // Anything else may be a signal handler, or a handler for fork or exit.
    if (!StartsWithAny(callee, {"qsort", "pthread_once"})) return Safety::kUnsafe;
  }
  return WasBlocked(registers) ? safety : std::min(safety, Safety::kProbablySafe);
}

}  // namespace seep
