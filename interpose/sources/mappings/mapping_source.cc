#include "interpose/sources/mappings/mapping_source.h"

#include "interpose/base/clock.h"

namespace seep {
namespace {

using Backing = Range::Backing;
using State = Range::State;

bool AwaitsCommit(const Range& piece) {
  return piece.backing != Backing::kStack && piece.backing != Backing::kAllocator &&
         piece.state != State::kCommitted;
}

void Charge(Tables& tables, const CallContext& call, Range& range) {
  const bool is_file = range.backing == Backing::kFile;
  range.series =
      call.SeriesIn(tables, is_file ? format::Resource::kFile : format::Resource::kMapping);
  range.birth = tables.ages.Now(clock::Now());
  if (range.IsCharged()) tables.totals.CountMapped(range.series, range.bytes());
}

}  // namespace

// A JVM maps and protects guard zones inside the stacks of its threads.
bool MappingSource::IsInRunningStack(const Range& range) {
  const auto tables = collector_.tables.Lock();
  const std::optional<Range> around = tables ? tables->ranges.At(range.start) : std::nullopt;
  return around && around->end >= range.end &&
         (around->state == State::kJoinable || around->state == State::kDetached);
}

void MappingSource::Mapped(EntryPoint entry_point, const Range& range, bool is_fixed) {
  // The allocator's ranges hold blocks, which are charged on their own.
  if (range.backing == Backing::kAllocator) {
    if (const auto tables = collector_.tables.Lock()) tables->ranges.Assign(range);
    return;
  }
  if (!entry_point || (is_fixed && IsInRunningStack(range))) return;

  const CallContext call(collector_, *entry_point,
                         is_fixed ? CallContext::kCommit : CallContext::kCall);
  if (const auto tables = collector_.tables.Lock()) {
    Range charged = range;
    Charge(*tables, call, charged);
    tables->ranges.Assign(charged);
  }
}

std::optional<Range> MappingSource::BeginUnmap(uintptr_t start, uintptr_t end) {
  const auto tables = collector_.tables.Lock();
  return tables ? tables->ranges.BeginUnmap(start, end) : std::nullopt;
}

void MappingSource::FinishUnmap(uintptr_t start, uintptr_t end, bool is_unmapped) {
  const auto tables = collector_.tables.Lock();
  if (!tables) return;
  tables->ranges.FinishUnmap(start, end, is_unmapped);
  if (is_unmapped) tables->unmaps.Add(start, end);
}

void MappingSource::Remapped(EntryPoint entry_point, uintptr_t old_start, uintptr_t old_end,
                             const Range& range) {
  std::optional<CallContext> call;
  if (entry_point && range.backing != Backing::kAllocator) call.emplace(collector_, *entry_point);
  const auto tables = collector_.tables.Lock();
  if (!tables) return;
  tables->ranges.FinishUnmap(old_start, old_end, true);
  Range charged = range;
  if (call) Charge(*tables, *call, charged);
  if (call || range.backing == Backing::kAllocator) tables->ranges.Assign(charged);
}

void MappingSource::Protected(EntryPoint entry_point, uintptr_t start, uintptr_t end,
                              bool is_accessible) {
  bool commits = false;
  if (const auto tables = collector_.tables.Lock()) {
    tables->ranges.Update(start, end, [&](Range& piece) {
      commits |= is_accessible && AwaitsCommit(piece);
      if (is_accessible || piece.backing == Backing::kStack) return false;
      const State before = piece.state;
      if (before == State::kCommitted) piece.state = State::kProtected;
      if (before == State::kGivenBack) piece.state = State::kReserved;
      return piece.state != before;
    });
  }
  if (!commits || !entry_point) return;

  const CallContext call(collector_, *entry_point, CallContext::kCommit);
  if (const auto tables = collector_.tables.Lock()) {
    tables->ranges.Update(start, end, [&](Range& piece) {
      if (!AwaitsCommit(piece)) return false;
      piece.state = State::kCommitted;
      Charge(*tables, call, piece);
      return true;
    });
  }
}

void MappingSource::Advised(uintptr_t start, uintptr_t end, State state, bool frees_shared) {
  const auto tables = collector_.tables.Lock();
  if (!tables) return;
  tables->ranges.Update(start, end, [&](Range& piece) {
    const bool is_freed =
        piece.backing == Backing::kPrivate || (piece.backing == Backing::kShared && frees_shared);
    if (!is_freed || piece.state == state || piece.state == State::kReserved ||
        piece.state == State::kInherited) {
      return false;
    }
    const bool drops_protected = piece.state == State::kProtected && state == State::kGivenBack;
    piece.state = drops_protected ? State::kReserved : state;
    return true;
  });
}

}  // namespace seep
