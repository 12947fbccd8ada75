#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include <algorithm>

#include "interpose/platform/instructions_aarch64.h"
#include "interpose/platform/syscall.h"
#include "report/process/inject/platform/signal_frame_aarch64.h"
#include "report/process/inject/platform/stub.h"

namespace seep {
namespace {

struct SignalFrame {
  std::array<char, SEEP_FRAME_REGISTERS> header{};
  user_regs_struct registers{};
  uint64_t first_argument = 0;  // of the call that the tail finishes; the kernel has padding here
  uint32_t vector_magic = 0x46508001;
  uint32_t vector_bytes = 528;
  std::array<char, SEEP_FRAME_BYTES - SEEP_FRAME_VECTOR_RECORD - 8> vectors_and_end{};
};
static_assert(sizeof(SignalFrame) == SEEP_FRAME_BYTES &&
              offsetof(SignalFrame, vector_magic) == SEEP_FRAME_VECTOR_RECORD);

struct alignas(16) TailFrame {
  SignalFrame way_back;
  Message message;
  std::array<Piece, kMostPieces> pieces;
};

// A thread that has just taken an indirect branch must come to a landing pad next.
constexpr uint64_t kBranchType = 3 << 10;

// Returns whether the thread's registers in this set of SVE or SME hold more than Neon's part.
bool HasScalableVectors(int thread, long set) {
  struct {
    uint32_t size, most_size;
    uint16_t length, most_length, flags, reserved;
  } header{};
  iovec buffer{&header, sizeof header};
  return ptrace(PTRACE_GETREGSET, thread, set, &buffer) == 0 && header.flags % 2 != 0;
}

// Points the call at the buffers that are left, which it copies into the frame.
void SetBuffers(const std::vector<Piece>& rest, TailFrame& frame, Registers& call) {
  std::ranges::copy(rest, frame.pieces.begin());
  frame.message = {.pieces = call.cpu.sp + offsetof(TailFrame, pieces), .piece_count = rest.size()};
  const long number = call.call.number;
  auto* arguments = call.cpu.regs + (number == kGetrandom ? 0 : 1);
  if (number == SYS_sendmsg) {
    arguments[0] = call.cpu.sp + offsetof(TailFrame, message);
    return;
  }
  const bool has_list = number == SYS_readv || number == SYS_writev;
  arguments[0] = has_list ? frame.message.pieces : rest[0].start;
  arguments[1] = has_list ? rest.size() : rest[0].size;
}

}  // namespace

// A library without the mark for a guarded control stack is not loaded into such a process at all.
bool HasShadowStack(std::string_view) { return false; }

// Any system call discards those, and the stub makes several.
bool HasStateThatStubWouldLose(int thread, const Registers& registers) {
  constexpr long kSve = 0x405;
  constexpr long kStreamingSve = 0x40b;
  return registers.call.number < 0 &&
         (HasScalableVectors(thread, kSve) || HasScalableVectors(thread, kStreamingSve));
}

uint32_t StubCpuFeatures() { return 0; }

std::optional<Registers> PrepareStubEntry(const Registers& stopped, uint64_t stub,
                                          const RemoteMemory& memory) {
  Registers registers = AsResumed(stopped);
  const SignalFrame frame{.registers = registers.cpu};
  registers.cpu.sp = (registers.cpu.sp - sizeof frame) / 16 * 16;
  registers.cpu.pc = stub;
  registers.cpu.pstate &= ~kBranchType;
  return memory.Write(registers.cpu.sp, frame) ? std::optional(registers) : std::nullopt;
}

std::optional<Halt> ReadHalt(const Registers& registers, const RemoteMemory&) {
  const auto& x = registers.cpu.regs;
  return Halt{x[aarch64::kLink], x[19], x[20] + SEEP_FRAME_SIGNAL_MASK};
}

Registers UnwrapTail(Registers registers, const RemoteMemory& memory, uint64_t tail) {
  SignalFrame frame;
  const long gained = std::max(registers.call.result, 0L);
  const uint64_t after_call =
      registers.cpu.pc + (registers.is_waiting ? aarch64::kInstructionBytes : 0);
  if (after_call != tail || (gained == 0 && !registers.is_waiting) ||
      !memory.Read(registers.cpu.sp, frame))
    return registers;
  Registers made{frame.registers, registers.call};
  made.cpu.regs[0] += gained;
  made.call.result = static_cast<long>(made.cpu.regs[0]);
  made.call.arguments[0] = frame.first_argument;
  std::copy_n(&made.cpu.regs[1], made.call.arguments.size() - 1, &made.call.arguments[1]);
  return made;
}

std::optional<Registers> PrepareTail(const Registers& stopped, const Registers& made,
                                     const std::vector<Piece>& rest, const RemoteMemory& memory,
                                     uint64_t tail) {
  TailFrame frame{{.registers = made.cpu, .first_argument = made.call.arguments[0]}};
  Registers registers = AsWaiting(made);
  registers.cpu.pc = tail - aarch64::kInstructionBytes;
  // A frame that is in use must stay whole, in case the tool is killed now.
  const uint64_t top = made.cpu.sp / 16 * 16;
  registers.cpu.sp = top - sizeof frame * (stopped.cpu.sp == top - sizeof frame ? 2 : 1);
  SetBuffers(rest, frame, registers);
  return memory.Write(registers.cpu.sp, frame) ? std::optional(registers) : std::nullopt;
}

}  // namespace seep
