#include "interpose/cpu/signal_glibc.h"

#include <asm/prctl.h>

#include <algorithm>
#include <atomic>
#include <csignal>

#include "interpose/base/system.h"

namespace seep::cpu_signal {
namespace {

using Action = void (*)(int, siginfo_t*, void*);

// As the kernel has it. glibc's sigaction refuses this signal.
struct KernelAction {
  Action action;
  uint64_t flags;
  void (*restorer)();
  uint64_t mask;
};

constinit KernelAction of_glibc{};
constinit std::atomic<Handler> handler{nullptr};

long Exchange(const KernelAction* next, KernelAction* previous) {
  return Syscall(SYS_rt_sigaction, kNumber, next, previous, sizeof(KernelAction::mask));
}

// A thread from a raw clone may have none.
[[gnu::no_stack_protector]] bool HasThreadLocalStorage() {
  uintptr_t block = 0;
  Syscall(SYS_arch_prctl, ARCH_GET_FS, &block);
  return block != 0 && IsReadable(block) && Load<uintptr_t>(block) == block;
}

[[gnu::no_stack_protector]] void Dispatch(int number, siginfo_t* info, void* context) {
  if (info->si_code != SI_TIMER) return of_glibc.action(number, info, context);
  if (!HasThreadLocalStorage()) return;
  handler.load()(static_cast<ucontext_t*>(context)->uc_mcontext,
                 uint64_t{1} + std::max(info->si_overrun, 0));
}

}  // namespace

bool Install(Handler new_handler) {
  KernelAction action{};
  if (Exchange(nullptr, &action) != 0) return false;
  handler = new_handler;
  if (action.action == Dispatch) return true;
  if ((action.flags & SA_SIGINFO) == 0 || action.action == nullptr) return false;
  of_glibc = action;
  // A runtime with tiny stacks, such as Go's, gives each thread a signal stack.
  action = {Dispatch, action.flags | SA_RESTART | SA_ONSTACK, action.restorer, ~uint64_t{0}};
  return Exchange(&action, nullptr) == 0;
}

void Uninstall() {
  KernelAction action{};
  if (Exchange(nullptr, &action) == 0 && action.action == Dispatch) Exchange(&of_glibc, nullptr);
}

void SetBlocked(bool is_blocked) {
  const uint64_t mask = uint64_t{1} << (kNumber - 1);
  Syscall(SYS_rt_sigprocmask, is_blocked ? SIG_BLOCK : SIG_UNBLOCK, &mask, nullptr, sizeof mask);
}

}  // namespace seep::cpu_signal
