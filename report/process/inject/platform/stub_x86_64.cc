#include <cpuid.h>
#include <sys/syscall.h>

#include <algorithm>
#include <tuple>

#include "interpose/platform/syscall.h"
#include "report/process/inject/platform/stub.h"

namespace seep {
namespace {

// The stub is entered with the address to go back to on the stack, and the red zone above that.
constexpr uint64_t kRedZoneBytes = 128;

// The tail pops this, up to `top`, where it finds the address to return to.
struct TailFrame {
  uint64_t done, rdi, rsi, rdx, flags, top;
  Message message;
  std::array<Piece, kMostPieces> pieces;
};

// Points the call at the buffers that are left, which it copies into the frame.
void SetBuffers(const std::vector<Piece>& rest, TailFrame& frame, Registers& call) {
  std::ranges::copy(rest, frame.pieces.begin());
  frame.message = {.pieces = call.rsp + offsetof(TailFrame, pieces), .piece_count = rest.size()};
  if (call.orig_rax == SYS_sendmsg) {
    call.rsi = call.rsp + offsetof(TailFrame, message);
  } else if (call.orig_rax == SYS_readv || call.orig_rax == SYS_writev) {
    std::tie(call.rsi, call.rdx) = std::pair(frame.message.pieces, rest.size());
  } else if (call.orig_rax == kGetrandom) {
    std::tie(call.rdi, call.rsi) = std::pair(rest[0].start, rest[0].size);
  } else {
    std::tie(call.rsi, call.rdx) = std::pair(rest[0].start, rest[0].size);
  }
}

}  // namespace

bool HasShadowStack(std::string_view status) {
  return status.find("\nx86_Thread_features:\tshstk") != std::string_view::npos;
}

bool HasStateThatStubWouldLose(int, const Registers&) { return false; }

uint32_t StubCpuFeatures() {
  std::array<unsigned, 4> features{};
  __get_cpuid(1, features.data(), &features[1], &features[2], &features[3]);
  return features[2] & bit_OSXSAVE;
}

std::optional<Registers> PrepareStubEntry(const Registers& stopped, uint64_t stub,
                                          const RemoteMemory& memory) {
  Registers registers = AsResumed(stopped);
  registers.rsp -= kRedZoneBytes + sizeof registers.rip;
  if (!memory.Write(registers.rsp, registers.rip)) return std::nullopt;
  registers.rip = stub;
  return registers;
}

std::optional<Halt> ReadHalt(const Registers& registers, const RemoteMemory& memory) {
  Halt halt{.page = registers.rbx, .signal_mask = registers.rbp};
  return memory.Read(registers.rsp, halt.label) ? std::optional(halt) : std::nullopt;
}

Registers UnwrapTail(Registers registers, const RemoteMemory& memory, uint64_t tail) {
  TailFrame frame{};
  const int64_t gained = std::max<int64_t>(0, static_cast<int64_t>(registers.rax));
  if (registers.rip != tail || (gained == 0 && !WasBlocked(registers)) ||
      !memory.Read(registers.rsp, frame) || !memory.Read(frame.top, registers.rip)) {
    return registers;
  }
  registers.rax = frame.done + gained;
  registers.rdi = frame.rdi;
  registers.rsi = frame.rsi;
  registers.rdx = frame.rdx;
  registers.rsp = frame.top + sizeof registers.rip + kRedZoneBytes;
  return registers;
}

std::optional<Registers> PrepareTail(const Registers& stopped, const Registers& made,
                                     const std::vector<Piece>& rest, const RemoteMemory& memory,
                                     uint64_t tail) {
  const uint64_t top = made.rsp - kRedZoneBytes - sizeof made.rip;
  TailFrame frame{made.rax, made.rdi, made.rsi, made.rdx, made.eflags, top};
  Registers registers = AsWaiting(made);
  registers.rip = tail;
  // A frame that is in use must stay whole, in case the tool is killed now.
  registers.rsp = top - sizeof frame * (stopped.rsp == top - sizeof frame ? 2 : 1);
  SetBuffers(rest, frame, registers);
  if (!memory.Write(top, made.rip) || !memory.Write(registers.rsp, frame)) return std::nullopt;
  return registers;
}

}  // namespace seep
