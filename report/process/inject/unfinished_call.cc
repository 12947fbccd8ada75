#include "report/process/inject/unfinished_call.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>

#include <algorithm>
#include <climits>
#include <filesystem>
#include <vector>

#include "interpose/platform/syscall.h"
#include "report/process/inject/platform/stub.h"
#include "report/process/inject/system_calls.h"
#include "report/process/target/target.h"

namespace seep {
namespace {

constexpr unsigned kMemoryDevices = 1;  // the major number of /dev/zero and /dev/urandom

// Returns whether only a signal or an error ends this call early.
bool WaitsForAll(int thread, const SystemCall& call) {
  const long number = call.number;
  if (number == kGetrandom) return true;
  const Target owner(thread);
  const auto descriptor = static_cast<int>(call.arguments[0]);
  struct stat file {};
  if (stat(owner.Path(fmt::format("fd/{}", descriptor)).c_str(), &file) != 0) return false;
  if (number == SYS_read || number == SYS_readv) {
    return S_ISCHR(file.st_mode) && major(file.st_rdev) == kMemoryDevices;
  }
  constexpr std::string_view kFlags = "flags:";
  const std::string state = owner.Read(fmt::format("fdinfo/{}", descriptor));
  const size_t flags = state.find(kFlags);
  const uint64_t send_flags = number == SYS_sendto    ? call.arguments[3]
                              : number == SYS_sendmsg ? call.arguments[2]
                                                      : 0;
  return !S_ISREG(file.st_mode) && !S_ISBLK(file.st_mode) && flags != std::string::npos &&
         (std::stoul(state.substr(flags + kFlags.size()), nullptr, 8) & O_NONBLOCK) == 0 &&
         (send_flags & MSG_DONTWAIT) == 0;
}

// Returns the buffers of a transfer, or none for a call of any other kind.
std::vector<Piece> BuffersOf(const SystemCall& call, const RemoteMemory& memory) {
  Message message{.pieces = call.arguments[1], .piece_count = call.arguments[2]};
  switch (call.number) {
    case kGetrandom:
      return {{call.arguments[0], call.arguments[1]}};
    case SYS_read:
    case SYS_write:
    case SYS_sendto:
      return {{call.arguments[1], call.arguments[2]}};
    case SYS_sendmsg:
      if (!memory.Read(call.arguments[1], message)) return {};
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

}  // namespace

bool MustNotBeStopped(long system_call, const std::array<uint64_t, 6>& arguments) {
  switch (system_call) {
    case SYS_recvfrom:
      return (arguments[3] & MSG_WAITALL) != 0;
    case SYS_recvmsg:
      return (arguments[2] & MSG_WAITALL) != 0;
    case SYS_writev:
      return arguments[2] > kMostPieces;
    case SYS_close:  // it waits only for a lingering socket, or a device
    case kPwritev2:
    case SYS_sendmmsg:
    case SYS_sendfile:
    case SYS_splice:
      return true;
    default:
      return false;
  }
}

bool SurvivesStop(int thread, long system_call, const std::array<uint64_t, 6>& arguments) {
  switch (system_call) {
    case kEpollWait:
    case SYS_epoll_pwait:
      return static_cast<int>(arguments[3]) < 0;
    case SYS_rt_sigtimedwait:
      return arguments[2] == 0;
    case SYS_read:
    case SYS_readv: {
      std::error_code closed;
      return std::filesystem::is_fifo(
          Target(thread).Path(fmt::format("fd/{}", static_cast<int>(arguments[0]))), closed);
    }
    default:
      return system_call < 0 || IsRestartedExactly(system_call);
  }
}

std::optional<UnfinishedCall> FindUnfinishedCall(int thread, const Registers& stopped,
                                                 const RemoteMemory& memory, uint64_t tail) {
  const Registers made = UnwrapTail(stopped, memory, tail);
  const SystemCall call = SystemCallOf(made);
  if (call.result <= 0) return std::nullopt;
  std::vector<Piece> rest = BuffersOf(call, memory);
  Skip(rest, call.result);
  if (rest.empty() || rest.size() > kMostPieces || !WaitsForAll(thread, call)) return std::nullopt;
  const std::optional<Registers> to_finish = PrepareTail(stopped, made, rest, memory, tail);
  if (!to_finish) return std::nullopt;
  return UnfinishedCall{AsWaiting(made), *to_finish};
}

}  // namespace seep
