#include "interpose/hooks/lock_hooks.h"

#include <array>
#include <cerrno>

#include "interpose/base/real_function.h"
#include "interpose/hooks/forwarding.h"
#include "interpose/session/current_session.h"

namespace seep {
namespace {

struct LockFunction {
  RealFunction take;
  RealFunction attempt;
  std::string_view type;
};

constinit std::array<LockFunction, 3> functions = {{
    {RealFunction("pthread_mutex_lock"), RealFunction("pthread_mutex_trylock"), kMutexType},
    {RealFunction("pthread_rwlock_rdlock"), RealFunction("pthread_rwlock_tryrdlock"),
     kReadWriteLockType},
    {RealFunction("pthread_rwlock_wrlock"), RealFunction("pthread_rwlock_trywrlock"),
     kReadWriteLockType},
}};

constinit std::array<Redirection, functions.size()> redirections{};

// The stack is taken before the wait, since afterwards the thread holds the lock. It holds no
// session meanwhile, so that a recording can end.
[[gnu::noinline]] int AwaitLock(LockFunction& function, void* lock) {
  if (ReentryGuard::Inside()) return function.take.Call<int>(lock);
  uint32_t generation = 0;
  uint32_t series = 0;
  if (const SessionRef session; session && session->collector.events.Wants(format::Event::kLock)) {
    generation = session->collector.generation;
    series = session->locks.SeriesOfWait(lock, function.type, function.take.symbol());
  }
  const uint64_t start = MonotonicNanos();
  const int result = function.take.Call<int>(lock);
  if (series == 0) return result;
  const uint64_t nanos = MonotonicNanos() - start;
  if (const SessionRef session; session && session->collector.generation == generation)
    session->locks.CountWait(series, nanos);
  return result;
}

// A robust mutex whose owner has died is taken by the attempt. For any other failure the real
// function knows the right error.
template <size_t kIndex>
int TakeLock(void* lock) {
  const int result = functions[kIndex].attempt.Call<int>(lock);
  if (result == 0 || result == EOWNERDEAD) return result;
  // A walk may take the loader's lock, which must not happen under one of the allocator's.
  const bool is_timed = result == EBUSY && !bindings.IsInAllocator(__builtin_return_address(0));
  return is_timed ? AwaitLock(functions[kIndex], lock) : functions[kIndex].take.Call<int>(lock);
}

}  // namespace

std::span<const Redirection> BindLockHooks() {
  constexpr std::array kHooks = {TakeLock<0>, TakeLock<1>, TakeLock<2>};
  for (size_t index = 0; index < functions.size(); ++index) {
    LockFunction& function = functions[index];
    function.take.BindToFirst();
    function.attempt.BindToFirst();
    redirections[index] = {
        function.take.symbol(),
        function.attempt.address() != nullptr ? function.take.address() : nullptr,
        reinterpret_cast<void*>(kHooks[index])};
  }
  return redirections;
}

}  // namespace seep
