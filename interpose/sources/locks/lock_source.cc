#include "interpose/sources/locks/lock_source.h"

#include <algorithm>

#include "interpose/base/hash.h"

namespace seep {
namespace {

constexpr uint64_t kShortestSearchPeriod = 200 * kMillisecond;
// Searching takes at most one part in this many of a core.
constexpr uint64_t kWaitPerDeadlockSearch = 300;

// Returns the frame that names the lock, if it is a global variable.
std::optional<format::Frame> VariableAt(uintptr_t address) {
  PlacedModule module;
  if (!modules::Find(address, module)) return std::nullopt;
  return format::Frame(format::Frame::Kind::kNative, module.id, address - module.bias);
}

template <typename Array>
Array* MapArray() {
  return static_cast<Array*>(arena::Map(sizeof(Array), arena::Priority::kTable));
}

}  // namespace

format::Frame LockSource::TypeFrame(std::string_view type) {
  return format::Frame::Class(collector_.texts.Intern(format::TextKind::kClass, {type}));
}

uint32_t LockSource::SeriesOfWait(const void* lock, std::string_view type,
                                  std::string_view function) {
  const uint32_t thread = collector_.thread_names.Recent();
  if (collector_.thread_names.IsOfAgent(thread)) return 0;
  uint32_t series = 0;
  collector_.spare_stacks.RunWithRoom([&] {
    const uint32_t entry = collector_.texts.Intern(format::TextKind::kFunction, {function});
    SampleStack stack(collector_.frame_buffers, format::Frame::Named(entry),
                      SampleStack::kAnywhere);
    stack.Prepend(TypeFrame(type));
    if (const auto variable = VariableAt(reinterpret_cast<uintptr_t>(lock)))
      stack.Prepend(*variable);
    series = others_.SeriesOf(stack.frames(), thread, format::Resource::kLock);
  });
  return series;
}

void LockSource::CountWait(uint32_t series, uint64_t nanos) {
  if (const auto tables = collector_.tables.LockToRead())
    tables->totals.AddEvents(series, nanos, 1);
}

void LockSource::SetManagedWaits(std::span<const LockWait> waits) {
  const LockGuard guard(managed_lock_);
  if (guard && managed_ == nullptr) managed_ = MapArray<std::array<LockWait, kMostWaits>>();
  if (!guard || managed_ == nullptr) return;
  managed_count_ = std::min(waits.size(), kMostWaits);
  std::copy_n(waits.begin(), managed_count_, managed_->begin());
}

void LockSource::Start() {
  if (!collector_.events.Wants(format::Event::kLock)) return;
  collector_.events.NoteSource(format::EventSet::Of(format::Event::kLock));
  if (members_ == nullptr) members_ = MapArray<std::array<Member, kMostWaits>>();
  is_on_ = members_ != nullptr && others_.Start() && threads_.Start();
}

// Only a thread that has not run since the last search counts as waiting. The owner is read anew
// each time, since a lock can change hands without waking all who wait for it.
void LockSource::Examine(int id, Thread& thread) {
  const uint64_t cpu_nanos = CpuNanosOf(id);
  const bool has_waited = thread.owner != 0;
  thread.owner = 0;
  if (std::exchange(thread.cpu_nanos, cpu_nanos) != cpu_nanos) {
    thread.is_examined = false;
    return;
  }
  if (std::exchange(thread.is_examined, true) && !has_waited) return;
  const std::optional<ThreadActivity> activity = ActivityOf(id);
  const std::optional<HeldLock> lock = activity ? AwaitedLock(*activity) : std::nullopt;
  if (!lock) return;
  thread.owner = lock->owner;
  thread.lock = lock->address;
  thread.is_read_write = lock->type == kReadWriteLockType;
  thread.is_managed = false;
}

// Returns 0 if the thread is no longer waiting. HotSpot wakes one of a monitor's waiters now and
// then, so only a native wait has to be unbroken.
uint32_t LockSource::SeriesOfMember(int id, const Thread& thread) {
  const uint64_t cpu_nanos = thread.is_managed ? CpuNanosOf(id) : thread.cpu_nanos;
  const std::optional<ThreadActivity> activity = ActivityOf(id);
  if (!activity || activity->is_running) return 0;
  const auto variable = thread.is_managed ? std::nullopt : VariableAt(thread.lock);
  const std::array inner = {
      variable.value_or(format::Frame()),
      thread.is_managed ? format::Frame::Class(thread.lock)
                        : TypeFrame(thread.is_read_write ? kReadWriteLockType : kMutexType)};
  return others_.SeriesOfBlocked(id, collector_.thread_names.Of(id, KernelNameOf(id)), *activity,
                                 cpu_nanos, std::span(inner).subspan(variable ? 0 : 1),
                                 format::Resource::kLock);
}

void LockSource::AddCycle(int first) {
  const auto cycle = static_cast<uint32_t>(first);
  size_t count = member_count_;
  int id = first;
  do {
    const Thread& thread = *threads_.Find(id);
    uint32_t series = SeriesOfMember(id, thread);
    if (series == 0 && thread.is_managed) {
      SleepNanos(kMillisecond);
      series = SeriesOfMember(id, thread);
    }
    if (series == 0 || count == kMostWaits) return;
    (*members_)[count++] = {cycle, series};
    id = thread.owner;
  } while (id != first);
  member_count_ = count;
}

void LockSource::Search() {
  threads_.BeginRound();
  ForEachThread([this](int id) {
    if (Thread* thread = threads_.Visit(id, [](Thread&) {})) Examine(id, *thread);
  });
  if (const LockGuard guard(managed_lock_); guard && managed_ != nullptr) {
    for (const LockWait& wait : std::span(*managed_).first(managed_count_)) {
      Thread* thread = threads_.Find(wait.thread);
      if (thread == nullptr) continue;
      thread->owner = wait.owner;
      thread->lock = wait.lock;
      thread->is_managed = true;
    }
  }

  // Each thread waits for at most one other, so a path that meets itself has found a cycle.
  member_count_ = 0;
  const uint32_t earlier_paths = searches_;
  ForEachThread([&](int id) {
    const uint32_t path = ++searches_;
    Thread* thread = threads_.Find(id);
    while (thread != nullptr && thread->owner != 0 && thread->search <= earlier_paths) {
      thread->search = path;
      id = thread->owner;
      thread = threads_.Find(id);
    }
    if (thread != nullptr && thread->search == path) AddCycle(id);
  });
}

void LockSource::Poll() {
  if (!is_on_ || MonotonicNanos() < next_search_) return;
  const uint64_t before = ThreadCpuNanos();
  Search();
  const uint64_t wait = (ThreadCpuNanos() - before) * kWaitPerDeadlockSearch;
  next_search_ = MonotonicNanos() + std::clamp(wait, kShortestSearchPeriod, 2 * kSecond);
}

uint64_t LockSource::HashOfMembers() const {
  uint64_t hash = 0;
  for (const auto& [cycle, series] : std::span(*members_).first(member_count_))
    hash = Mix(hash, uint64_t{cycle} << 32 | series);
  return hash;
}

void LockSource::Measure(const Occasion& occasion, ChunkBuffer& records) {
  if (!HasNews() || !occasion.has_file) return;
  written_ = HashOfMembers();
  records.Nested(format::Record::kDeadlocks, [&] {
    for (const auto& [cycle, series] : std::span(*members_).first(member_count_)) {
      records.Varint(cycle);
      records.Varint(series);
    }
  });
}

void LockSource::ChildAfterFork(bool records) {
  managed_lock_.ResetAfterFork();
  managed_count_ = member_count_ = written_ = 0;
  is_on_ = false;
  threads_.Forget();
  if (records) Start();
}

}  // namespace seep
