#include "interpose/sources/cpu/signal_stack.h"

#include <algorithm>
#include <array>
#include <utility>

#include "interpose/base/arena.h"
#include "interpose/base/platform/libc.h"
#include "interpose/base/signal_block.h"
#include "interpose/platform/syscall.h"

namespace seep::signal_stack {
namespace {

struct Block {
  // The host's handlers that ask for a signal stack run here too. Few of its pages are ever
  // touched.
  std::array<char, (256 << 10) - 64> stack;
  stack_t hosts;  // what the host believes is installed
};

constinit thread_local Block* own = nullptr;

size_t NeededBytes() {
  constexpr uintptr_t kSignalFrameSize = 51;  // AT_MINSIGSTKSZ, from Linux 5.14 on
  constexpr size_t kLargestEarlierFrame = 4 << 10;
  constexpr size_t kForHandler = 1 << 10;
  return std::max(AuxiliaryValue(kSignalFrameSize), kLargestEarlierFrame) + kForHandler;
}

long Call(const stack_t* next, stack_t* previous) {
  return EnterKernel(SYS_sigaltstack, {SyscallArgument(next), SyscallArgument(previous)});
}

bool IsOwn(const stack_t& stack) { return own != nullptr && stack.ss_sp == own; }

}  // namespace

void Provide() {
  stack_t current{};
  if (Syscall(SYS_sigaltstack, nullptr, &current) != 0) return;
  if (own == nullptr) own = static_cast<Block*>(arena::MapSparse(sizeof(Block)));
  if (own == nullptr || current.ss_size >= NeededBytes()) return;
  own->hosts = current;
  const stack_t larger{.ss_sp = own, .ss_size = own->stack.size()};
  Syscall(SYS_sigaltstack, &larger, nullptr);
}

void Withdraw() {
  stack_t current{};
  if (own == nullptr || Syscall(SYS_sigaltstack, nullptr, &current) != 0) return;
  const stack_t none{.ss_flags = SS_DISABLE};
  if (IsOwn(current) && Syscall(SYS_sigaltstack, &none, nullptr) != 0) return;
  arena::UnmapSparse(std::exchange(own, nullptr), sizeof(Block));
}

long Exchange(const stack_t* next, stack_t* previous) {
  if (own == nullptr) return Call(next, previous);
  const SignalBlock no_signals;
  const long result = Call(next, previous);
  if (result == 0 && previous != nullptr && IsOwn(*previous)) {
    const int in_use = own->hosts.ss_size != 0 ? previous->ss_flags & SS_ONSTACK : 0;
    *previous = own->hosts;
    previous->ss_flags |= in_use;
  }
  if (result == 0 && next != nullptr) Provide();
  return result;
}

}  // namespace seep::signal_stack
