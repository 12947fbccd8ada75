#include "interpose/sources/cpu/platform/timer_signal.h"

#include <algorithm>
#include <atomic>
#include <csignal>

#include "interpose/base/platform/libc.h"
#include "interpose/base/system.h"
#include "interpose/sources/cpu/platform/thread_state.h"

namespace seep::timer_signal {
namespace {

// glibc spreads setuid over all threads with this signal, and musl cancels threads with it. Their
// own handlers ignore one from a timer, so a late one does no harm.
constexpr int kNumber = 33;

using Action = void (*)(int, siginfo_t*, void*);

// The kernel's own struct sigaction, since libc's sigaction refuses this signal.
struct KernelAction {
  Action action;
  uint64_t flags;
  void (*restorer)();
  uint64_t mask;
};

constinit KernelAction of_libc{};
constinit std::atomic<Handler> handler{nullptr};

long Exchange(const KernelAction* next, KernelAction* previous) {
  return Syscall(SYS_rt_sigaction, kNumber, next, previous, sizeof(KernelAction::mask));
}

[[gnu::no_stack_protector]] void Dispatch(int number, siginfo_t* info, void* context) {
  if (info->si_code != SI_TIMER) return of_libc.action(number, info, context);
  if (!HasThreadLocalStorage()) return;
  handler.load()(static_cast<ucontext_t*>(context)->uc_mcontext,
                 uint64_t{1} + std::max(info->si_overrun, 0));
}

}  // namespace

int Number() { return kNumber; }

// musl installs its handler at the first cancellation, which would then replace seep's.
void PrepareOnOwnThread() {
  if (!IsMusl()) return;
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, nullptr);
  pthread_cancel(pthread_self());
}

bool Install(Handler new_handler) {
  KernelAction action{};
  if (Exchange(nullptr, &action) != 0) return false;
  handler = new_handler;
  if (action.action == Dispatch) return true;
  if ((action.flags & SA_SIGINFO) == 0 || action.action == nullptr) return false;
  of_libc = action;
  // A runtime with tiny stacks, such as Go's, gives each thread a signal stack.
  action = {Dispatch, action.flags | SA_RESTART | SA_ONSTACK, action.restorer, ~uint64_t{0}};
  return Exchange(&action, nullptr) == 0;
}

void Uninstall() {
  KernelAction action{};
  if (Exchange(nullptr, &action) == 0 && action.action == Dispatch) Exchange(&of_libc, nullptr);
}

void SetBlocked(bool is_blocked) {
  const uint64_t mask = uint64_t{1} << (kNumber - 1);
  Syscall(SYS_rt_sigprocmask, is_blocked ? SIG_BLOCK : SIG_UNBLOCK, &mask, nullptr, sizeof mask);
}

}  // namespace seep::timer_signal
