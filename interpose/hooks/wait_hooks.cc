// The hooks on the functions in which a program waits for time to pass, or for its next event. They
// let a worker without a thread keep up with a host that allocates little or nothing.
//
// The slice comes after the wait. Before it, a signal that arrived meanwhile would be handled after
// the host had last looked for one, and would not end the wait.
#include <array>

#include "interpose/hooks/system_hooks.h"
#include "interpose/session/worker.h"

// All their arguments and results fit in a register.
#define SEEP_WAIT_HOOKS(X) \
  X(clock_nanosleep)       \
  X(epoll_pwait)           \
  X(epoll_wait)            \
  X(nanosleep)             \
  X(poll)                  \
  X(ppoll)                 \
  X(pselect)               \
  X(select)                \
  X(sleep)                 \
  X(usleep)

namespace seep {
namespace {

// A cancellation unwinds through this, so it holds nothing across the call.
[[gnu::always_inline]] inline int Wait(RealFunction& real, long a, long b, long c, long d, long e,
                                       long f) {
  if (!worker.TakesSlices()) return real.Call<int>(a, b, c, d, e, f);
  const int result = real.Call<int>(a, b, c, d, e, f);
  worker.OfferSlice();
  return result;
}

}  // namespace

#define SEEP_DEFINE(symbol)                                                       \
  static constinit RealFunction real_##symbol(#symbol);                           \
  [[gnu::visibility("default")]] int Hooked##symbol(long, long, long, long, long, \
                                                    long) asm(#symbol);           \
  int Hooked##symbol(long a, long b, long c, long d, long e, long f) {            \
    return Wait(real_##symbol, a, b, c, d, e, f);                                 \
  }
SEEP_WAIT_HOOKS(SEEP_DEFINE)
#undef SEEP_DEFINE

std::span<const SystemHook> WaitHooks() {
#define SEEP_LIST(symbol) SystemHook{&real_##symbol, reinterpret_cast<void*>(&Hooked##symbol)},
  static const std::array kHooks = {SEEP_WAIT_HOOKS(SEEP_LIST)};
#undef SEEP_LIST
  return kHooks;
}

}  // namespace seep
