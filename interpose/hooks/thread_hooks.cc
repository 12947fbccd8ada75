#include <pthread.h>

#include <array>
#include <atomic>
#include <cerrno>

#include "interpose/base/reentry_guard.h"
#include "interpose/core/thread_recorder.h"
#include "interpose/cpu/cpu_sampling.h"
#include "interpose/hooks/system_hooks.h"

// X(symbol, handler). All arguments fit in a register.
#define SEEP_THREAD_HOOKS(X)    \
  X(pthread_create, Create)     \
  X(pthread_detach, Detach)     \
  X(pthread_join, Join)         \
  X(pthread_clockjoin_np, Join) \
  X(pthread_tryjoin_np, Join)   \
  X(pthread_timedjoin_np, Join)

namespace seep {
namespace {

using Routine = void* (*)(void*);

// Carries what a new thread needs to know from its creator, without the host's allocator.
struct Handover {
  std::atomic<bool> taken;
  bool is_detached;
  std::optional<thread_recorder::Starter> starter;
  size_t stack_bytes;
  Routine routine;
  void* argument;
};

// Only threads that have not yet begun to run hold one.
constinit std::array<Handover, 4096> handovers{};

Handover* TakeHandover() {
  for (Handover& handover : handovers) {
    if (!handover.taken.load(std::memory_order_relaxed) && !handover.taken.exchange(true)) {
      return &handover;
    }
  }
  return nullptr;
}

// Ends in a jump, so it leaves no frame on the thread's stack.
void* Begin(void* context) {
  Handover& handover = *static_cast<Handover*>(context);
  const Routine routine = handover.routine;
  void* argument = handover.argument;
  if (handover.starter) {
    thread_recorder::Began(*handover.starter, handover.stack_bytes, handover.is_detached);
  }
  cpu_sampling::ThreadBegan();
  handover.taken = false;
  return routine(argument);
}

// Returns false for a stack of the caller's own, which is counted where it was allocated.
bool ReadAttributes(const pthread_attr_t* attributes, Handover& handover) {
  pthread_attr_t defaults;
  pthread_attr_init(&defaults);
  if (attributes == nullptr) attributes = &defaults;
  void* own_stack = nullptr;
  size_t own_bytes = 0;
  int detach_state = 0;
  pthread_attr_getstack(attributes, &own_stack, &own_bytes);
  pthread_attr_getstacksize(attributes, &handover.stack_bytes);
  pthread_attr_getdetachstate(attributes, &detach_state);
  handover.is_detached = detach_state == PTHREAD_CREATE_DETACHED;
  pthread_attr_destroy(&defaults);
  // glibc keeps the top of such a stack, and subtracts the size even when that is null.
  return reinterpret_cast<uintptr_t>(own_stack) + own_bytes == 0;
}

int Create(RealFunction& real, void* thread, void* attributes, void* routine, void* argument) {
  const auto starter = thread_recorder::NoteStarter(kPthreadCreate);
  const bool needs_timer = cpu_sampling::IsOn() && !ReentryGuard::Inside();
  Handover* handover = starter || needs_timer ? TakeHandover() : nullptr;
  if (handover == nullptr) return real.Call<int>(thread, attributes, routine, argument);
  const bool is_counted = ReadAttributes(static_cast<const pthread_attr_t*>(attributes), *handover);
  handover->starter = is_counted ? starter : std::nullopt;
  handover->routine = reinterpret_cast<Routine>(routine);
  handover->argument = argument;
  const int error = real.Call<int>(thread, attributes, &Begin, handover);
  if (error != 0) handover->taken = false;
  return error;
}

int Detach(RealFunction& real, void* thread, void*, void*, void*) {
  thread_recorder::Detaching(reinterpret_cast<uintptr_t>(thread));
  return real.Call<int>(thread);
}

// A cancellation unwinds through this, so it holds nothing across the call.
int Join(RealFunction& real, void* thread, void* result, void* third, void* fourth) {
  if (real.address() == nullptr) return ENOSYS;  // pthread_clockjoin_np came with glibc 2.31
  const int error = real.Call<int>(thread, result, third, fourth);
  if (error == 0) thread_recorder::Joined(reinterpret_cast<uintptr_t>(thread));
  return error;
}

}  // namespace

#define SEEP_DEFINE(symbol, handler)                                                          \
  static constinit RealFunction real_##symbol(#symbol);                                       \
  [[gnu::visibility("default")]] int Hooked##symbol(void*, void*, void*, void*) asm(#symbol); \
  int Hooked##symbol(void* a, void* b, void* c, void* d) {                                    \
    return handler(real_##symbol, a, b, c, d);                                                \
  }
SEEP_THREAD_HOOKS(SEEP_DEFINE)
#undef SEEP_DEFINE

std::span<const SystemHook> ThreadHooks() {
#define SEEP_LIST(symbol, handler) \
  SystemHook{&real_##symbol, reinterpret_cast<void*>(&Hooked##symbol)},
  static const std::array kHooks = {SEEP_THREAD_HOOKS(SEEP_LIST)};
#undef SEEP_LIST
  return kHooks;
}

void ResetThreadHooksAfterFork() {
  // Those in use are the first few. Stopping at a free one may lose some, but touches few pages.
  for (Handover& handover : handovers) {
    if (!handover.taken.exchange(false)) break;
  }
  thread_recorder::RestartAfterFork();
}

}  // namespace seep
