// What the kernel does around a stop is in do_signal() of its arch/arm64/kernel/signal.c.
#include <elf.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <ctime>
#include <filesystem>

#include "interpose/platform/cpu.h"
#include "interpose/platform/instructions_aarch64.h"
#include "interpose/platform/newer_linux.h"
#include "report/process/inject/platform/registers.h"
#include "report/process/target/remote_memory.h"
#include "report/process/target/target.h"

namespace seep {
namespace {

constexpr int kNumberRegister = 8;

template <typename Value>
void MoveRegisterSet(__ptrace_request request, int thread, long set, Value& value) {
  iovec buffer{&value, sizeof value};
  ptrace(request, thread, set, &buffer);
}

// Linux 5.3 and later tell it at a stop for seccomp, and know such a stop only by its siginfo.
std::optional<uint64_t> FirstArgumentBySyscallInfo(int thread) {
  siginfo_t real{};
  if (ptrace(PTRACE_GETSIGINFO, thread, nullptr, &real) != 0) return std::nullopt;
  siginfo_t pretended = real;
  pretended.si_code = SIGTRAP | kPtraceEventSeccomp << 8;
  struct {
    uint8_t kind;
    uint64_t pc, sp, number, first_argument;
  } info{};
  ptrace(PTRACE_SETSIGINFO, thread, nullptr, &pretended);
  const long size = syscall(SYS_ptrace, kPtraceGetSyscallInfo, thread, sizeof info, &info);
  ptrace(PTRACE_SETSIGINFO, thread, nullptr, &real);
  return size >= long{sizeof info} ? std::optional(info.first_argument) : std::nullopt;
}

// The result has replaced the first argument, but the kernel has a copy. /proc shows it while the
// thread counts as being in a call. That is only for old kernels, since recent ones overwrite the
// copy when a tracer sets the call.
std::optional<uint64_t> FirstArgumentOfLastCall(int thread, int number) {
  if (const std::optional<uint64_t> first = FirstArgumentBySyscallInfo(thread)) return first;
  int none = -1;
  MoveRegisterSet(PTRACE_SETREGSET, thread, NT_ARM_SYSTEM_CALL, number);
  const std::optional<BlockedCall> call = ReadBlockedCall(thread);
  MoveRegisterSet(PTRACE_SETREGSET, thread, NT_ARM_SYSTEM_CALL, none);
  return call && call->number == number ? std::optional(call->arguments[0]) : std::nullopt;
}

// A signal's frame has the registers in the same order. It lies below the stack, unless the handler
// has a stack of its own.
bool HasSignalFrameFor(const RemoteMemory& memory, const user_regs_struct& cpu) {
  constexpr size_t kLargestFrame = 16 << 10;
  constexpr size_t kPiece = 1 << 10;  // the lower ones may not be mapped
  std::vector<uint64_t> below(kLargestFrame / sizeof(uint64_t));
  for (size_t at = 0; at < kLargestFrame; at += kPiece)
    memory.Read(cpu.sp - kLargestFrame + at, &below[at / sizeof(uint64_t)], kPiece);
  std::vector<uint64_t> saved(std::begin(cpu.regs), std::end(cpu.regs));
  saved.insert(saved.end(), {cpu.sp, cpu.pc});
  return !std::ranges::search(below, saved).empty();
}

// Returns the call that the stop may have made fail or cut short, for a thread that was not seen
// waiting in it. The registers look the same just after a signal's handler has returned to a call
// that the signal has ended. That outcome is due, and the call's first argument is then gone.
std::optional<SystemCall> CallEndedByStop(int thread, const user_regs_struct& cpu) {
  SystemCall call{.number = static_cast<long>(cpu.regs[kNumberRegister]),
                  .result = static_cast<long>(cpu.regs[0])};
  if (call.result != -EINTR && call.result <= 0) return std::nullopt;
  const RemoteMemory memory(
      Descriptor(open(Target(thread).Path("mem").c_str(), O_RDONLY | O_CLOEXEC)));
  uint32_t last_instruction = 0;
  if (!memory.Read(cpu.pc - aarch64::kInstructionBytes, last_instruction) ||
      last_instruction != aarch64::kSystemCall || HasSignalFrameFor(memory, cpu))
    return std::nullopt;
  const std::optional<uint64_t> first =
      FirstArgumentOfLastCall(thread, static_cast<int>(call.number));
  if (!first) return std::nullopt;
  std::copy_n(std::begin(cpu.regs), call.arguments.size(), call.arguments.begin());
  call.arguments[0] = *first;
  std::error_code closed;
  const std::string descriptor =
      Target(thread).Path("fd/" + std::to_string(static_cast<int>(*first)));
  if (call.number == SYS_epoll_pwait &&
      std::filesystem::read_symlink(descriptor, closed) != "anon_inode:[eventpoll]")
    return std::nullopt;
  return call;
}

// Such a call would start its timeout anew if it were simply made again.
bool LeavesRestInKernel(const SystemCall& call) {
  const uint64_t command = call.arguments[1] & FUTEX_CMD_MASK;
  return call.number == SYS_nanosleep ||
         (call.number == SYS_clock_nanosleep && (call.arguments[1] & TIMER_ABSTIME) == 0) ||
         (call.number == SYS_futex && command == FUTEX_WAIT && call.arguments[3] != 0);
}

}  // namespace

// A thread that was not seen in this very call counts as being in none, unless it has just left
// one.
Registers ReadRegisters(int thread, const std::optional<BlockedCall>& seen) {
  Registers registers;
  user_regs_struct& cpu = registers.cpu;
  MoveRegisterSet(PTRACE_GETREGSET, thread, NT_PRSTATUS, cpu);
  if (!seen || seen->number < 0 || seen->sp != cpu.sp ||
      !std::equal(seen->arguments.begin() + 1, seen->arguments.end(), &cpu.regs[1]) ||
      static_cast<long>(cpu.regs[kNumberRegister]) != seen->number) {
    registers.call = CallEndedByStop(thread, cpu).value_or(SystemCall{});
    return registers;
  }
  if (cpu.pc + aarch64::kInstructionBytes == seen->pc && cpu.regs[0] == seen->arguments[0]) {
    registers.call = *seen;
    registers.is_waiting = true;
    registers.resumes_rest = LeavesRestInKernel(*seen);
  } else if (cpu.pc == seen->pc &&
             FirstArgumentOfLastCall(thread, static_cast<int>(seen->number)) ==
                 seen->arguments[0]) {
    registers.call = *seen;
    registers.call.result = static_cast<long>(cpu.regs[0]);
  }
  return registers;
}

void WriteRegisters(int thread, const Registers& registers) {
  user_regs_struct cpu = registers.cpu;
  if (registers.resumes_rest) cpu.regs[kNumberRegister] = SYS_restart_syscall;
  MoveRegisterSet(PTRACE_SETREGSET, thread, NT_PRSTATUS, cpu);
}

Registers RegistersAt(uint64_t pc) { return {{.pc = pc}}; }

uint64_t ProgramCounter(const Registers& registers) { return registers.cpu.pc; }

std::vector<uint64_t> InDwarfOrder(const Registers& registers) {
  std::vector<uint64_t> values(std::begin(registers.cpu.regs), std::end(registers.cpu.regs));
  values[aarch64::kLink] = StripSignature(values[aarch64::kLink]);
  values.insert(values.end(), {registers.cpu.sp, registers.cpu.pc});
  return values;
}

SystemCall SystemCallOf(const Registers& registers) { return registers.call; }

bool WasBlocked(const Registers& registers) { return registers.is_waiting; }

Registers AsWaiting(Registers registers) {
  if (!registers.is_waiting) registers.cpu.pc -= aarch64::kInstructionBytes;
  registers.cpu.regs[0] = registers.call.arguments[0];
  registers.call.result = 0;
  registers.is_waiting = true;
  return registers;
}

bool MustReenterCall(const Registers& registers) { return registers.is_waiting; }

// The stub's way back makes the kernel forget what was left of a timeout.
Registers AsResumed(Registers registers) { return {registers.cpu}; }

}  // namespace seep
