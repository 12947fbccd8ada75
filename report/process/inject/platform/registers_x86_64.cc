#include <sys/ptrace.h>
#include <sys/syscall.h>

#include "report/process/inject/platform/registers.h"

namespace seep {
namespace {

// These results ask the kernel to restart a call, as in its include/linux/errno.h. A program never
// sees them.
enum Restart : long {
  kUnlessHandled = -512,
  kAlways = -513,
  kWithoutHandler = -514,
  kWithRest = -516
};

}  // namespace

Registers ReadRegisters(int thread, const std::optional<BlockedCall>&) {
  Registers registers{};
  ptrace(PTRACE_GETREGS, thread, nullptr, &registers);
  return registers;
}

void WriteRegisters(int thread, const Registers& registers) {
  ptrace(PTRACE_SETREGS, thread, nullptr, &registers);
}

Registers RegistersAt(uint64_t pc) { return {.rip = pc}; }

uint64_t ProgramCounter(const Registers& registers) { return registers.rip; }

std::vector<uint64_t> InDwarfOrder(const Registers& r) {
  return {r.rax, r.rdx, r.rcx, r.rbx, r.rsi, r.rdi, r.rbp, r.rsp, r.r8,
          r.r9,  r.r10, r.r11, r.r12, r.r13, r.r14, r.r15, r.rip};
}

SystemCall SystemCallOf(const Registers& r) {
  const auto number = static_cast<long>(r.orig_rax);
  return {
      number, {r.rdi, r.rsi, r.rdx, r.r10, r.r8, r.r9}, number < 0 ? 0 : static_cast<long>(r.rax)};
}

bool WasBlocked(const Registers& registers) {
  const long result = SystemCallOf(registers).result;
  return result == kUnlessHandled || result == kAlways || result == kWithoutHandler ||
         result == kWithRest;
}

Registers AsWaiting(Registers registers) {
  registers.rax = kWithoutHandler;
  return registers;
}

bool MustReenterCall(const Registers&) { return false; }

Registers AsResumed(Registers registers) {
  constexpr int kSyscallInstructionBytes = 2;
  if (WasBlocked(registers)) {
    registers.rax =
        SystemCallOf(registers).result == kWithRest ? SYS_restart_syscall : registers.orig_rax;
    registers.rip -= kSyscallInstructionBytes;
  }
  registers.orig_rax = -1;
  return registers;
}

}  // namespace seep
