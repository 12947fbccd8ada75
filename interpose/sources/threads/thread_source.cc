#include "interpose/sources/threads/thread_source.h"

#include "interpose/base/clock.h"
#include "interpose/base/platform/libc.h"
#include "interpose/platform/cpu.h"

namespace seep {
namespace {

using State = Range::State;

std::optional<Range> StackOf(const SharedTables::Locked& tables, pthread_t thread) {
  const std::optional<Range> range = tables ? tables->ranges.At(thread) : std::nullopt;
  return range && range->backing == Range::Backing::kStack ? range : std::nullopt;
}

void SetState(Tables& tables, Range stack, State state) {
  stack.state = state;
  tables.ranges.Assign(stack);
}

}  // namespace

std::optional<uint32_t> ThreadSource::SeriesOfCreator(uint32_t entry_point) {
  has_stacks_ = true;
  const CallContext call(collector_, entry_point);
  const auto tables = collector_.tables.Lock();
  return tables ? std::optional(call.SeriesIn(*tables, format::Resource::kThread)) : std::nullopt;
}

void ThreadSource::AddOwnStack(uint32_t series, uint64_t stack_bytes, bool is_detached) {
  const auto tables = collector_.tables.Lock();
  if (!tables) return;
  if (const std::optional<Range> noted = StackOf(tables, pthread_self())) {
    is_detached |= noted->state == State::kDetachedEarly;
    tables->ranges.Remove(noted->start, noted->end);
  }
  const uintptr_t end = EndOfThreadStack();
  tables->totals.CountMapped(series, PageOf(stack_bytes));
  SetState(*tables,
           {.start = end - PageOf(stack_bytes),
            .end = end,
            .series = series,
            .backing = Range::Backing::kStack,
            .birth = tables->ages.Now(clock::Now())},
           is_detached ? State::kDetached : State::kJoinable);
}

void ThreadSource::ThreadEnded() {
  const auto tables = collector_.tables.Lock();
  const std::optional<Range> stack = StackOf(tables, pthread_self());
  if (!stack) return;
  if (stack->state == State::kDetached) return tables->ranges.Remove(stack->start, stack->end);
  SetState(*tables, *stack, State::kUnjoined);
}

void ThreadSource::Detaching(pthread_t thread) {
  const auto tables = collector_.tables.Lock();
  const std::optional<Range> stack = StackOf(tables, thread);
  if (stack && stack->state == State::kUnjoined) {
    tables->ranges.Remove(stack->start, stack->end);
  } else if (stack && stack->state == State::kJoinable) {
    SetState(*tables, *stack, State::kDetached);
  } else if (tables && !tables->ranges.At(thread)) {
    SetState(*tables, {PageOf(thread), PageOf(thread) + PageBytes(), 0, Range::Backing::kStack},
             State::kDetachedEarly);
  }
}

void ThreadSource::Joined(pthread_t thread) {
  const auto tables = collector_.tables.Lock();
  const std::optional<Range> stack = StackOf(tables, thread);
  // In any other state the stack already serves a new thread.
  if (stack && stack->state == State::kUnjoined) tables->ranges.Remove(stack->start, stack->end);
}

// The other threads do not exist in a child.
void ThreadSource::ChildAfterFork(bool records) {
  if (!records || !has_stacks_) return;
  const uintptr_t self = pthread_self();
  if (const auto tables = collector_.tables.Lock()) {
    tables->ranges.Update(0, UINTPTR_MAX, [&](const Range& range) {
      if (range.backing == Range::Backing::kStack && self - range.start >= range.bytes()) {
        tables->ranges.Remove(range.start, range.end);
      }
      return false;
    });
  }
}

}  // namespace seep
