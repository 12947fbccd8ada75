#include "interpose/core/mapping_recorder.h"

#include "interpose/base/reentry_guard.h"
#include "interpose/base/system.h"
#include "interpose/core/books.h"
#include "interpose/core/recorder.h"

namespace seep::mapping_recorder {
namespace {

using Backing = Range::Backing;
using State = Range::State;

format::Resource ResourceOf(const Range& range) {
  return range.backing == Backing::kFile ? format::Resource::kFile : format::Resource::kMapping;
}

// A JVM maps and protects guard zones inside the stacks of its threads.
bool IsInRunningStack(const Range& range) {
  const std::optional<Range> around = books::ranges.At(range.start);
  return around && around->end >= range.end &&
         (around->state == State::kJoinable || around->state == State::kDetached);
}

bool AwaitsCommit(const Range& piece) {
  return piece.backing != Backing::kStack && piece.backing != Backing::kAllocator &&
         piece.state != State::kCommitted;
}

void Charge(const recorder::Origin& origin, Range& range) {
  range.series = origin.Series(ResourceOf(range));
  range.birth = books::ages.Now(MonotonicNanos());
  if (range.IsCharged()) books::tally.CountMapped(range.series, range.bytes());
}

// Runs change() with access to the books, unless recording has stopped.
template <typename Change>
void WithBooks(Change change) {
  if (recorder::IgnoresMemory()) return;
  const ReentryGuard guard;
  if (recorder::IgnoresMemory()) return;
  if (const books::Access access; access) change();
}

}  // namespace

void Mapped(uint32_t entry_point, const Range& range, bool is_fixed) {
  // The allocator also maps on seep's behalf, and before there is anywhere to put a stack.
  if (range.backing == Backing::kAllocator) return WithBooks([&] { books::ranges.Assign(range); });
  if (ReentryGuard::Inside()) return;
  const ReentryGuard guard;
  bool is_guard_zone = false;
  if (is_fixed) WithBooks([&] { is_guard_zone = IsInRunningStack(range); });
  if (is_guard_zone || !recorder::StartForMemory()) return;
  const recorder::Origin origin(entry_point,
                                is_fixed ? recorder::Origin::kCommit : recorder::Origin::kCall);
  if (const books::Access access; access) {
    Range charged = range;
    Charge(origin, charged);
    books::ranges.Assign(charged);
  }
}

std::optional<Range> MayLeave(uintptr_t start, uintptr_t end) {
  std::optional<Range> first;
  WithBooks([&] { first = books::ranges.Mark(start, end); });
  return first;
}

void Settle(uintptr_t start, uintptr_t end, bool has_left) {
  WithBooks([&] { books::ranges.Settle(start, end, has_left); });
}

void Remapped(uint32_t entry_point, uintptr_t old_start, uintptr_t old_end, const Range& range) {
  const bool is_new_charge = range.backing != Backing::kAllocator && !ReentryGuard::Inside();
  const ReentryGuard guard;
  std::optional<recorder::Origin> origin;
  if (is_new_charge && recorder::StartForMemory()) origin.emplace(entry_point);
  WithBooks([&] {
    books::ranges.Settle(old_start, old_end, true);
    Range charged = range;
    if (origin) Charge(*origin, charged);
    if (origin || range.backing == Backing::kAllocator) books::ranges.Assign(charged);
  });
}

void Protected(uint32_t entry_point, uintptr_t start, uintptr_t end, bool is_accessible) {
  bool commits = false;
  WithBooks([&] {
    books::ranges.Update(start, end, [&](Range& piece) {
      commits |= is_accessible && AwaitsCommit(piece);
      if (is_accessible || piece.backing == Backing::kStack) return false;
      const State before = piece.state;
      if (before == State::kCommitted) piece.state = State::kProtected;
      if (before == State::kGivenBack) piece.state = State::kReserved;
      return piece.state != before;
    });
  });
  if (!commits || ReentryGuard::Inside()) return;
  const ReentryGuard guard;
  if (!recorder::StartForMemory()) return;
  const recorder::Origin origin(entry_point, recorder::Origin::kCommit);
  WithBooks([&] {
    books::ranges.Update(start, end, [&](Range& piece) {
      if (!AwaitsCommit(piece)) return false;
      piece.state = State::kCommitted;
      Charge(origin, piece);
      return true;
    });
  });
}

void Advised(uintptr_t start, uintptr_t end, State state, bool frees_shared) {
  WithBooks([&] {
    books::ranges.Update(start, end, [&](Range& piece) {
      const bool is_freed =
          piece.backing == Backing::kPrivate || (piece.backing == Backing::kShared && frees_shared);
      if (!is_freed || piece.state == state || piece.state == State::kReserved ||
          piece.state == State::kInherited)
        return false;
      const bool drops_protected = piece.state == State::kProtected && state == State::kGivenBack;
      piece.state = drops_protected ? State::kReserved : state;
      return true;
    });
  });
}

}  // namespace seep::mapping_recorder
