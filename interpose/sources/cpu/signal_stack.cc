#include "interpose/sources/cpu/signal_stack.h"

#include <algorithm>
#include <array>
#include <atomic>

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

constinit std::atomic<bool> has_provided_any{false};

size_t NeededBytes() {
  constexpr uintptr_t kSignalFrameSize = 51;  // AT_MINSIGSTKSZ, from Linux 5.14 on
  constexpr size_t kLargestEarlierFrame = 4 << 10;
  constexpr size_t kForHandler = 1 << 10;
  return std::max(AuxiliaryValue(kSignalFrameSize), kLargestEarlierFrame) + kForHandler;
}

long Call(const stack_t* next, stack_t* previous) {
  return EnterKernel(SYS_sigaltstack, {SyscallArgument(next), SyscallArgument(previous)});
}

// Thread-local storage is scarce, so the kernel's record of the stack is the only one.
Block* OwnBlock(const stack_t& stack) {
  const bool is_own = stack.ss_size == sizeof(Block::stack) &&
                      std::ranges::any_of(arena::Extents(), [&](const arena::Extent& extent) {
                        return extent.start == reinterpret_cast<uintptr_t>(stack.ss_sp);
                      });
  return is_own ? static_cast<Block*>(stack.ss_sp) : nullptr;
}

}  // namespace

void Provide() {
  stack_t current{};
  if (Syscall(SYS_sigaltstack, nullptr, &current) != 0 || current.ss_size >= NeededBytes()) return;
  auto* block = static_cast<Block*>(arena::MapSparse(sizeof(Block)));
  if (block == nullptr) return;
  has_provided_any = true;
  block->hosts = current;
  const stack_t larger{.ss_sp = block, .ss_size = block->stack.size()};
  if (Syscall(SYS_sigaltstack, &larger, nullptr) != 0) arena::UnmapSparse(block, sizeof(Block));
}

void Withdraw() {
  stack_t current{};
  if (!has_provided_any || Syscall(SYS_sigaltstack, nullptr, &current) != 0) return;
  const stack_t none{.ss_flags = SS_DISABLE};
  if (Block* block = OwnBlock(current);
      block != nullptr && Syscall(SYS_sigaltstack, &none, nullptr) == 0)
    arena::UnmapSparse(block, sizeof(Block));
}

long Exchange(const stack_t* next, stack_t* previous, bool is_needed) {
  if (!has_provided_any) return Call(next, previous);
  const SignalBlock no_signals;
  stack_t before{};
  Call(nullptr, &before);
  const long result = Call(next, previous);
  if (result != 0) return result;

  Block* block = OwnBlock(before);
  if (block != nullptr && previous != nullptr) {
    *previous = block->hosts;
    if (previous->ss_size != 0) previous->ss_flags |= before.ss_flags & SS_ONSTACK;
  }
  // A runtime that has learned of seep's stack by a raw call may be putting it back.
  stack_t after{};
  Call(nullptr, &after);
  if (block != nullptr && after.ss_sp != block) arena::UnmapSparse(block, sizeof(Block));
  if (next != nullptr && is_needed) Provide();
  return result;
}

}  // namespace seep::signal_stack
