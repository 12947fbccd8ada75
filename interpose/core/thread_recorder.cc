#include "interpose/core/thread_recorder.h"

#include <pthread.h>

#include "interpose/base/reentry_guard.h"
#include "interpose/base/system.h"
#include "interpose/core/books.h"
#include "interpose/core/recorder.h"
#include "interpose/platform/cpu.h"

namespace seep::thread_recorder {
namespace {

using State = Range::State;

// Under the books' lock.
constinit std::optional<pthread_key_t> end_key;

// Calls change(stack) under the lock; `stack` is empty unless the thread has one on record.
template <typename Change>
void WithStackOf(uintptr_t thread, Change change) {
  if (recorder::IgnoresMemory()) return;
  const ReentryGuard guard;
  if (recorder::IgnoresMemory()) return;
  if (const books::Access access; access) {
    std::optional<Range> stack = books::ranges.At(thread);
    if (stack && stack->backing != Range::Backing::kStack) stack.reset();
    change(stack);
  }
}

void Move(Range stack, State state) {
  stack.state = state;
  books::ranges.Assign(stack);
}

void Ended(void*) {
  WithStackOf(pthread_self(), [](const std::optional<Range>& stack) {
    if (!stack) return;
    if (stack->state == State::kDetached) return books::ranges.Remove(stack->start, stack->end);
    Move(*stack, State::kUnjoined);
  });
}

}  // namespace

std::optional<Starter> NoteStarter(uint32_t entry_point) {
  if (ReentryGuard::Inside()) return std::nullopt;
  const ReentryGuard guard;
  if (!recorder::StartForMemory()) return std::nullopt;
  const recorder::Origin origin(entry_point);
  const books::Access access;
  pthread_key_t key{};
  if (access && !end_key && pthread_key_create(&key, Ended) == 0) end_key = key;
  if (!access || !end_key) return std::nullopt;
  return Starter{origin.Series(format::Resource::kThread), books::Generation()};
}

void Began(Starter starter, uint64_t stack_bytes, bool is_detached) {
  const uintptr_t top = PageOf(pthread_self()) + kPageBytes;
  const ReentryGuard guard;
  if (pthread_setspecific(*end_key, &end_key) != 0) return;
  WithStackOf(pthread_self(), [&](const std::optional<Range>& noted) {
    if (starter.generation != books::Generation()) return;
    is_detached |= noted && noted->state == State::kDetachedEarly;
    if (noted) books::ranges.Remove(noted->start, noted->end);
    books::tally.CountMapped(starter.series, PageOf(stack_bytes));
    Move({.start = top - PageOf(stack_bytes),
          .end = top,
          .series = starter.series,
          .backing = Range::Backing::kStack,
          .birth = books::ages.Now(MonotonicNanos())},
         is_detached ? State::kDetached : State::kJoinable);
  });
}

void Detaching(uintptr_t thread) {
  WithStackOf(thread, [thread](const std::optional<Range>& stack) {
    if (stack && stack->state == State::kUnjoined) {
      books::ranges.Remove(stack->start, stack->end);
    } else if (stack && stack->state == State::kJoinable) {
      Move(*stack, State::kDetached);
    } else if (!books::ranges.At(thread)) {
      Move({PageOf(thread), PageOf(thread) + kPageBytes, 0, Range::Backing::kStack},
           State::kDetachedEarly);
    }
  });
}

void Joined(uintptr_t thread) {
  // In any other state the stack already serves a new thread.
  WithStackOf(thread, [](const std::optional<Range>& stack) {
    if (stack && stack->state == State::kUnjoined) books::ranges.Remove(stack->start, stack->end);
  });
}

void RestartAfterFork() {
  if (!end_key || recorder::IgnoresMemory()) return;
  const uintptr_t self = pthread_self();
  if (const books::Access access; access) {
    books::ranges.Update(0, UINTPTR_MAX, [self](const Range& range) {
      if (range.backing == Range::Backing::kStack && self - range.start >= range.bytes()) {
        books::ranges.Remove(range.start, range.end);
      }
      return false;
    });
  }
}

}  // namespace seep::thread_recorder
