#include "report/process/inject/safe_point.h"

#include <linux/futex.h>
#include <sys/syscall.h>

#include <algorithm>
#include <span>

#include "report/model/prefixes.h"
#include "report/process/inject/platform/string_functions.h"
#include "report/process/inject/system_calls.h"

namespace seep {
namespace {

using Role = RemoteModules::Role;
using FrameRun = std::span<const RemoteModules::Frame>;

bool IsAny(long number, std::initializer_list<long> numbers) {
  return std::ranges::count(numbers, number) > 0;
}

// Returns whether the name begins with one of `starts`, apart from leading underscores.
bool IsFunction(std::string_view name, std::initializer_list<std::string_view> starts) {
  return StartsWithAny(name.substr(std::min(name.find_first_not_of('_'), name.size())), starts);
}

FrameRun TakeRun(FrameRun& frames, Role role) {
  const auto end =
      std::ranges::find_if(frames, [role](const auto& frame) { return frame.role != role; });
  const FrameRun run(frames.begin(), end);
  frames = {end, frames.end()};
  return run;
}

// Returns whether the thread is in a system call that libc makes without holding a lock. A stripped
// libc names only the function that the program called, and not even that after a jump.
bool IsHarmlessCall(RemoteModules& modules, FrameRun run, const Registers& registers) {
  const SystemCall call = SystemCallOf(registers);
  if (call.number < 0) return false;
  if (call.number == SYS_futex) {
    // libc's own locks wait with plain FUTEX_WAIT.
    return (call.arguments[1] & FUTEX_CMD_MASK) == FUTEX_WAIT_BITSET ||
           IsFunction(modules.LibcFunctionAt(run.back().pc),
                      {"pthread_cond", "pthread_mutex", "pthread_join", "sem_", "syscall"});
  }
  if (IsCriticalCall(call.number)) return false;
  // Neither malloc nor fork waits for anything but a lock.
  return WasBlocked(registers) || run.size() == 1;
}

bool IsLookingForFile(FrameRun& frames, const Registers& registers, RemoteModules& modules) {
  if (frames[0].role != Role::kLoader ||
      !IsAny(SystemCallOf(registers).number,
             {SYS_openat, SYS_read, SYS_pread64, SYS_newfstatat, SYS_fstat})) {
    return false;
  }
  FrameRun outermost_libc;
  while (!TakeRun(frames, Role::kLoader).empty()) outermost_libc = TakeRun(frames, Role::kLibc);
  return !outermost_libc.empty() &&
         IsFunction(modules.LibcFunctionAt(outermost_libc.back().pc), {"dlopen"});
}

// Returns whether these frames lead to a signal handler from a call in which libc holds no lock. A
// child that is forked in such a handler, as some of PostgreSQL's are, stays in it for all its
// life.
bool IsHandlerOfWait(RemoteModules& modules, FrameRun run) {
  return run.size() >= 2 && run[1].was_interrupted &&
         IsFunction(modules.LibcFunctionAt(run.back().pc),
                    {"select", "pselect", "poll", "ppoll", "epoll_", "pause", "sigsuspend",
                     "sigprocmask", "pthread_sigmask"});
}

}  // namespace

Safety SafetyAt(RemoteModules& modules, const Registers& registers) {
  std::vector<RemoteModules::Frame> all = modules.Unwind(registers);
  // seep holds none of its locks around the program's main, or while libc waits for the program.
  const auto innermost =
      std::ranges::find_if(all, [](const auto& frame) { return frame.role != Role::kLibc; });
  if (innermost != all.end() && innermost->role == Role::kSeep &&
      (innermost == all.begin() || !WasBlocked(registers)))
    return Safety::kUnsafe;
  // An allocator waits for nothing but a lock.
  const bool awaits_event = WasBlocked(registers) && SystemCallOf(registers).number != SYS_futex;
  for (RemoteModules::Frame& frame : all) {
    if (frame.role == Role::kSeep || (frame.role == Role::kPerhapsAllocator && awaits_event))
      frame.role = Role::kOther;
  }
  FrameRun frames = all;
  if (frames.empty()) return Safety::kUnsafe;
  Safety safety = Safety::kSafe;
  if (frames[0].role == Role::kLibc) {
    const FrameRun run = TakeRun(frames, Role::kLibc);
    // With nothing beyond it, the thread is starting or ending.
    if (frames.empty()) return Safety::kUnsafe;
    if (!IsHarmlessCall(modules, run, registers)) {
      if (!IsInStringFunction(modules.memory(), registers, frames[0].pc)) return Safety::kUnsafe;
      safety = Safety::kProbablySafe;
    }
  } else if (IsLookingForFile(frames, registers, modules)) {
    safety = Safety::kForStartingThread;
  } else {
    frames = all;
  }

  while (TakeRun(frames, Role::kOther), !frames.empty()) {
    const FrameRun run = TakeRun(frames, Role::kLibc);
    if (run.empty()) return Safety::kUnsafe;
    const std::string callee = modules.LibcFunctionAt(run.back().pc);
    const bool is_root = IsFunction(callee, {"libc_start_main"})
                             ? run.size() <= 2
                             : frames.empty() && run.size() <= 2;
    if (is_root) return safety;
    // Anything else may be another signal handler, or a handler for fork or exit.
    if (!IsFunction(callee, {"qsort", "pthread_once"}) &&
        !(awaits_event && IsHandlerOfWait(modules, run)))
      return Safety::kUnsafe;
  }
  return WasBlocked(registers) ? safety : std::min(safety, Safety::kProbablySafe);
}

}  // namespace seep
