#include "report/process/inject/unfinished_call.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>

#include <algorithm>
#include <climits>
#include <vector>

#include "interpose/platform/syscall.h"
#include "report/process/inject/stub_x86_64.h"
#include "report/process/inject/target.h"
#include "report/process/inject/tracee.h"

namespace seep {
namespace {

constexpr size_t kMostPieces = 64;
constexpr unsigned kMemoryDevices = 1;  // the major number of /dev/zero and /dev/urandom

// struct iovec and struct msghdr, with the other process's addresses.
struct Piece {
  uint64_t start, size;
};
struct Message {
  uint64_t name, name_size, pieces, piece_count, control, control_size, flags;
};

// The tail pops this, up to `top`, where it finds the address to return to.
struct TailFrame {
  uint64_t done, rdi, rsi, rdx, flags, top;
  Message message;
  std::array<Piece, kMostPieces> pieces;
};

// Whether only a signal or an error ends this call early.
bool WaitsForAll(int thread, const user_regs_struct& call) {
  const uint64_t number = call.orig_rax;
  if (number == kGetrandom) return true;
  const Target owner(thread);
  const auto descriptor = static_cast<int>(call.rdi);
  struct stat file {};
  if (stat(owner.Path(fmt::format("fd/{}", descriptor)).c_str(), &file) != 0) return false;
  if (number == SYS_read || number == SYS_readv) {
    return S_ISCHR(file.st_mode) && major(file.st_rdev) == kMemoryDevices;
  }
  constexpr std::string_view kFlags = "flags:";
  const std::string state = owner.Read(fmt::format("fdinfo/{}", descriptor));
  const size_t flags = state.find(kFlags);
  const uint64_t send_flags = number == SYS_sendto    ? call.r10
                              : number == SYS_sendmsg ? call.rdx
                                                      : 0;
  return !S_ISREG(file.st_mode) && !S_ISBLK(file.st_mode) && flags != std::string::npos &&
         (std::stoul(state.substr(flags + kFlags.size()), nullptr, 8) & O_NONBLOCK) == 0 &&
         (send_flags & MSG_DONTWAIT) == 0;
}

// Empty for calls of any other kind.
std::vector<Piece> BuffersOf(const user_regs_struct& call, const RemoteMemory& memory) {
  Message message{.pieces = call.rsi, .piece_count = call.rdx};
  switch (call.orig_rax) {
    case kGetrandom:
      return {{call.rdi, call.rsi}};
    case SYS_read:
    case SYS_write:
    case SYS_sendto:
      return {{call.rsi, call.rdx}};
    case SYS_sendmsg:
      if (!memory.Read(call.rsi, message)) return {};
      [[fallthrough]];
    case SYS_readv:
    case SYS_writev: {
      std::vector<Piece> pieces(std::min<uint64_t>(message.piece_count, IOV_MAX));
      if (!memory.Read(message.pieces, pieces.data(), pieces.size() * sizeof(Piece))) return {};
      return pieces;
    }
    default:
      return {};
  }
}

void Skip(std::vector<Piece>& pieces, uint64_t bytes) {
  for (Piece& piece : pieces) {
    const uint64_t part = std::min(bytes, piece.size);
    piece = {piece.start + part, piece.size - part};
    bytes -= part;
  }
  std::erase_if(pieces, [](const Piece& piece) { return piece.size == 0; });
}

// The program's call, with all that has been done for it, if the thread waits in the tail.
user_regs_struct Unwrap(user_regs_struct registers, const RemoteMemory& memory, uint64_t tail) {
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

void SetBuffers(const std::vector<Piece>& rest, TailFrame& frame, user_regs_struct& call) {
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

bool MustNotBeStopped(long system_call, const std::array<uint64_t, 6>& arguments) {
  switch (system_call) {
    case SYS_recvfrom:
      return (arguments[3] & MSG_WAITALL) != 0;
    case SYS_recvmsg:
      return (arguments[2] & MSG_WAITALL) != 0;
    case SYS_writev:
      return arguments[2] > kMostPieces;
    case kPwritev2:
    case SYS_sendmmsg:
    case SYS_sendfile:
    case SYS_splice:
      return true;
    default:
      return false;
  }
}

std::optional<UnfinishedCall> FindUnfinishedCall(int thread, const user_regs_struct& stopped,
                                                 const RemoteMemory& memory, uint64_t tail) {
  const user_regs_struct made = Unwrap(stopped, memory, tail);
  if (static_cast<int64_t>(made.rax) <= 0) return std::nullopt;
  std::vector<Piece> rest = BuffersOf(made, memory);
  Skip(rest, made.rax);
  if (rest.empty() || rest.size() > kMostPieces || !WaitsForAll(thread, made)) return std::nullopt;

  const uint64_t top = made.rsp - kRedZoneBytes - sizeof made.rip;
  TailFrame frame{made.rax, made.rdi, made.rsi, made.rdx, made.eflags, top};
  UnfinishedCall call{AsWaiting(made), AsWaiting(made)};
  call.to_finish.rip = tail;
  // A frame that is in use must stay whole, in case the tool is killed now.
  call.to_finish.rsp = top - sizeof frame * (stopped.rsp == top - sizeof frame ? 2 : 1);
  SetBuffers(rest, frame, call.to_finish);
  if (!memory.Write(top, made.rip) || !memory.Write(call.to_finish.rsp, frame)) return std::nullopt;
  return call;
}

}  // namespace seep
