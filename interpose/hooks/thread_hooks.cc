// The hooks on the functions that start and reap threads.
#include <pthread.h>

#include <array>
#include <atomic>
#include <cerrno>

#include "interpose/base/platform/libc.h"
#include "interpose/hooks/system_hooks.h"
#include "interpose/session/current_session.h"
#include "interpose/session/lifecycle.h"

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
struct ThreadStart {
  std::atomic<bool> taken;
  bool is_detached;
  uint32_t generation;
  std::optional<uint32_t> series;  // that its stack is charged to
  size_t stack_bytes;
  Routine routine;
  void* argument;
};

// Only threads that have not yet begun to run hold one. A thread may begin after its creator's
// session is gone, so these belong to the process.
constinit std::array<ThreadStart, 4096> thread_starts{};

ThreadStart* TakeThreadStart() {
  for (ThreadStart& start : thread_starts) {
    if (!start.taken.load(std::memory_order_relaxed) && !start.taken.exchange(true)) return &start;
  }
  return nullptr;
}

[[gnu::noinline]] void NoteNewThread(const ThreadStart& start) {
  const SessionRef session;
  if (!session || !lifecycle::WatchThread()) return;
  if (start.series && start.generation == session->collector.generation) {
    session->threads.AddOwnStack(*start.series, start.stack_bytes, start.is_detached);
  }
}

// It ends in a jump, so it leaves no frame on the thread's stack.
void* Begin(void* context) {
  ThreadStart& start = *static_cast<ThreadStart*>(context);
  const Routine routine = start.routine;
  void* argument = start.argument;
  NoteNewThread(start);
  start.taken = false;
  return routine(argument);
}

void ReadAttributes(const pthread_attr_t* attributes, ThreadStart& start) {
  pthread_attr_t defaults;
  pthread_attr_init(&defaults);
  if (attributes == nullptr) attributes = &defaults;
  int detach_state = 0;
  pthread_attr_getstacksize(attributes, &start.stack_bytes);
  pthread_attr_getdetachstate(attributes, &detach_state);
  start.is_detached = detach_state == PTHREAD_CREATE_DETACHED;
  // A stack of the caller's own is counted where it was allocated.
  if (HasCallersStack(*attributes)) start.series.reset();
  pthread_attr_destroy(&defaults);
}

// Returns null if no source wants to hear of the thread.
ThreadStart* PrepareThreadStart() {
  if (ReentryGuard::Inside()) return nullptr;
  const SessionRef session;
  const bool wants_stack = session && session->collector.events.Wants(format::Event::kMemory);
  ThreadStart* start =
      wants_stack || (session && CpuSource::IsSampling()) ? TakeThreadStart() : nullptr;
  if (start == nullptr) return nullptr;
  start->generation = session->collector.generation;
  start->series = wants_stack ? session->threads.SeriesOfCreator(kPthreadCreate) : std::nullopt;
  return start;
}

[[gnu::always_inline]] inline int CreateOnce(RealFunction& real, void* thread, void* attributes,
                                             void* routine, void* argument) {
  ThreadStart* start = PrepareThreadStart();
  if (start == nullptr) return real.Call<int>(thread, attributes, routine, argument);

  ReadAttributes(static_cast<const pthread_attr_t*>(attributes), *start);
  start->routine = reinterpret_cast<Routine>(routine);
  start->argument = argument;
  const int error = real.Call<int>(thread, attributes, &Begin, start);
  if (error != 0) start->taken = false;
  return error;
}

int Create(RealFunction& real, void* thread, void* attributes, void* routine, void* argument) {
  const bool is_hosts = !ReentryGuard::Inside();
  if (is_hosts) lifecycle::UseThread();
  const int error = CreateOnce(real, thread, attributes, routine, argument);
  // seep's own thread may have taken the last place under a limit.
  if (error != EAGAIN || !is_hosts || !lifecycle::GiveUpThread()) return error;
  const int second_error = CreateOnce(real, thread, attributes, routine, argument);
  if (second_error != 0) lifecycle::UseThread();
  return second_error;
}

int Detach(RealFunction& real, void* thread, void*, void*, void*) {
  if (const SessionRef session{SessionRef::kMemory})
    session->threads.Detaching(reinterpret_cast<pthread_t>(thread));
  return real.Call<int>(thread);
}

// A cancellation unwinds through this, so it holds nothing across the call.
int Join(RealFunction& real, void* thread, void* result, void* third, void* fourth) {
  if (real.address() == nullptr) return ENOSYS;  // pthread_clockjoin_np came with glibc 2.31
  const int error = real.Call<int>(thread, result, third, fourth);
  if (error != 0) return error;
  if (const SessionRef session{SessionRef::kMemory})
    session->threads.Joined(reinterpret_cast<pthread_t>(thread));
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
  // The slots in use are the first few. Stopping at a free one may lose some, but touches few
  // pages.
  for (ThreadStart& start : thread_starts) {
    if (!start.taken.exchange(false)) break;
  }
}

}  // namespace seep
