// The hooks on the functions that map, unmap and protect memory.
//
// One of them may run inside another: tcmalloc's mmap calls syscall(). No flag is needed, since the
// outer hook's record replaces the inner one's. None holds the session across the real call.
#include <sys/mman.h>

#include <algorithm>
#include <cerrno>

#include "interpose/hooks/forwarding.h"
#include "interpose/hooks/system_hooks.h"
#include "interpose/platform/cpu.h"
#include "interpose/platform/syscall.h"
#include "interpose/session/current_session.h"
#include "interpose/session/worker.h"

// X(symbol, handler). All arguments and results fit in a register.
#define SEEP_MAPPING_HOOKS(X) \
  X(mmap, Map)                \
  X(mmap64, Map)              \
  X(munmap, Unmap)            \
  X(mremap, Remap)            \
  X(mprotect, Protect)        \
  X(madvise, Advise)          \
  X(brk, SetBreak)            \
  X(sbrk, MoveBreak)

namespace seep {
namespace {

using Backing = Range::Backing;
using State = Range::State;

// Older headers lack these.
constexpr int kMadviseFree = 8;
constexpr int kMadviseDontNeedLocked = 24;
constexpr int kRemapDontUnmap = 4;

// A linked-in allocator may share its wrapper of mmap with the program, so only the stack tells.
[[gnu::noinline]] bool IsInLinkedAllocator() {
  const SessionRef session(SessionRef::kMemory);
  if (!session) return false;
  Collector& collector = session->collector;
  const LinkedAllocator& linked = collector.process.allocator.linked;
  bool is_inside = false;
  if (linked.module == 0) return false;
  collector.spare_stacks.RunWithRoom([&] {
    const SampleStack stack(collector.frame_buffers, {}, SampleStack::kPerhapsInHandler);
    is_inside = std::ranges::any_of(stack.frames(),
                                    [&](format::Frame frame) { return linked.Owns(frame); });
  });
  return is_inside;
}

bool IsByAllocator(const void* caller) {
  BindToFollowing();
  return bindings.IsInAllocator(caller) ||
         (bindings.linked_allocator.Contains(caller) && IsInLinkedAllocator());
}

struct Call {
  RealFunction* function;  // null for a call through syscall()
  long number;
  const void* caller;
  std::array<long, 6> arguments;
  bool is_by_allocator = IsByAllocator(caller);

  long operator()() const {
    const auto& a = arguments;
    if (function != nullptr) return function->Call<long>(a[0], a[1], a[2], a[3], a[4], a[5]);
    const long result = EnterKernel(number, a);
    if (static_cast<unsigned long>(result) < -4095UL) return result;
    errno = static_cast<int>(-result);
    return -1;
  }

  uintptr_t start() const { return arguments[0]; }
  // The kernel refuses a start within a page, and a span that wraps around.
  uintptr_t end() const {
    const uintptr_t end = start() + PageAtOrAfter(arguments[1]);
    return start() == PageOf(start()) ? std::max(end, start()) : start();
  }
  bool MapsThreadStack() const {
    return (arguments[3] & MAP_STACK) != 0 && bindings.thread_library.Contains(caller);
  }
};

bool Failed(long int_result) { return static_cast<int>(int_result) != 0; }

bool IsAccessible(long protection) {
  return (protection & (PROT_READ | PROT_WRITE | PROT_EXEC)) != 0;
}

// Calls record(source, entry_point) if mappings are being recorded. The entry point is empty if no
// stack may be taken: the call is seep's own, or the session cannot take samples yet.
template <typename Record>
void WithSource(uint32_t entry_point, Record record) {
  const bool is_own = ReentryGuard::Inside();
  const SessionRef session(SessionRef::kMappings);
  if (!session) return;
  const bool has_stack = !is_own && current_session::IsRecording();
  if (!has_stack) return record(session->mappings, MappingSource::EntryPoint());
  session->collector.spare_stacks.RunWithRoom(
      [&] { record(session->mappings, MappingSource::EntryPoint(entry_point)); });
}

void Mapped(uint32_t entry_point, const Range& range, bool is_fixed) {
  WithSource(entry_point,
             [&](MappingSource& source, auto entry) { source.Mapped(entry, range, is_fixed); });
}

std::optional<Range> BeginUnmap(uintptr_t start, uintptr_t end) {
  const SessionRef session(SessionRef::kMappings);
  return session ? session->mappings.BeginUnmap(start, end) : std::nullopt;
}

void FinishUnmap(uintptr_t start, uintptr_t end, bool is_unmapped) {
  if (const SessionRef session{SessionRef::kMappings})
    session->mappings.FinishUnmap(start, end, is_unmapped);
}

void Advised(uintptr_t start, uintptr_t end, State state, bool frees_shared) {
  if (const SessionRef session{SessionRef::kMappings})
    session->mappings.Advised(start, end, state, frees_shared);
}

long Map(const Call& call) {
  const long result = call();
  if (result == -1 || call.MapsThreadStack()) return result;
  const long flags = call.arguments[3];
  const auto start = static_cast<uintptr_t>(result);
  Range range{start, start + PageAtOrAfter(call.arguments[1])};
  if (call.is_by_allocator) {
    range.backing = Backing::kAllocator;
  } else {
    if ((flags & MAP_SHARED) != 0) range.backing = Backing::kShared;
    if ((flags & MAP_ANONYMOUS) == 0) range.backing = Backing::kFile;
    if (!IsAccessible(call.arguments[2])) range.state = State::kReserved;
  }
  Mapped(kMmap, range, (flags & MAP_FIXED) != 0);
  return result;
}

long Unmap(const Call& call) {
  const bool is_known = BeginUnmap(call.start(), call.end()).has_value();
  const long result = call();
  if (is_known) FinishUnmap(call.start(), call.end(), !Failed(result));
  return result;
}

long Remap(const Call& call) {
  // A length of 0 asks for a second view of shared memory.
  const uintptr_t old_end = std::max(call.end(), call.start() + PageBytes());
  const std::optional<Range> old = BeginUnmap(call.start(), old_end);
  const long result = call();
  const auto start = static_cast<uintptr_t>(result);
  const uintptr_t end = start + PageAtOrAfter(call.arguments[2]);
  const bool keeps_old = (call.arguments[3] & kRemapDontUnmap) != 0 || call.arguments[1] == 0;
  if (result == -1 || keeps_old) FinishUnmap(call.start(), old_end, false);
  if (result == -1) return result;

  if (start == call.start() && end <= old_end) {
    FinishUnmap(start, end, false);
    FinishUnmap(end, old_end, true);
    return result;
  }
  // A range that was mapped before the recording began is most likely a growing buffer.
  Range range{start, end, 0, call.is_by_allocator ? Backing::kAllocator : Backing::kPrivate};
  if (old && old->start == call.start() && old->state != State::kInherited) {
    range.backing = old->backing;
    // A range that has grown is about to be used, even if its pages had been given back.
    const bool commits = old->state == State::kGivenBack && end - start > old_end - old->start;
    if (!commits) range.state = old->state;
  }
  WithSource(kMremap, [&](MappingSource& source, auto entry) {
    source.Remapped(entry, call.start(), old_end, range);
  });
  if (keeps_old) Advised(call.start(), old_end, State::kGivenBack, false);
  return result;
}

long Protect(const Call& call) {
  const long result = call();
  if (!Failed(result) && !call.is_by_allocator) {
    WithSource(kMprotect, [&](MappingSource& source, auto entry) {
      source.Protected(entry, call.start(), call.end(), IsAccessible(call.arguments[2]));
    });
  }
  return result;
}

long Advise(const Call& call) {
  const long result = call();
  const auto advice = static_cast<int>(call.arguments[2]);
  const bool frees = advice == MADV_DONTNEED || advice == kMadviseDontNeedLocked ||
                     advice == MADV_REMOVE || advice == kMadviseFree;
  if (frees && !Failed(result) && !call.is_by_allocator) {
    Advised(call.start(), call.end(),
            advice == kMadviseFree ? State::kLazilyFreed : State::kGivenBack,
            advice == MADV_REMOVE);
  }
  return result;
}

void BreakMoved(const Call& call, uint32_t entry_point, uintptr_t from, uintptr_t to) {
  Range range{PageAtOrAfter(from), PageAtOrAfter(to)};
  if (call.is_by_allocator) range.backing = Backing::kAllocator;
  if (range.end > range.start) Mapped(entry_point, range, false);
  if (range.end < range.start && BeginUnmap(range.end, range.start))
    FinishUnmap(range.end, range.start, true);
}

long SetBreak(const Call& call) {
  const long before = Syscall(SYS_brk, 0);
  const long result = call();
  if (call.start() != 0 && Syscall(SYS_brk, 0) == call.arguments[0]) {
    BreakMoved(call, kBrk, before, call.start());
  }
  return result;
}

long MoveBreak(const Call& call) {
  const long before = call();
  if (before != -1) BreakMoved(call, kSbrk, before, before + call.arguments[0]);
  return before;
}

// The allocator makes its calls under its locks, and other threads should not wait for a slice.
template <long (*kHandler)(const Call&)>
long Handle(const Call& call) {
  if (!worker.TakesSlices() || call.is_by_allocator) return kHandler(call);
  worker.OfferSlice();
  const long result = kHandler(call);
  worker.OfferSlice();
  return result;
}

// This is entered by a jump, in place of syscall(). The last argument may not have been passed, and
// is then whatever the caller's frame holds.
template <long (*kHandler)(const Call&)>
long ThroughSyscall(long number, long a, long b, long c, long d, long e, long f) {
  return Handle<kHandler>({nullptr, number, __builtin_return_address(0), {a, b, c, d, e, f}});
}

}  // namespace

#define SEEP_DEFINE(symbol, handler)                                                              \
  static constinit RealFunction real_##symbol(#symbol);                                           \
  [[gnu::visibility("default")]] long Hooked##symbol(long, long, long, long, long,                \
                                                     long) asm(#symbol);                          \
  long Hooked##symbol(long a, long b, long c, long d, long e, long f) {                           \
    return Handle<handler>({&real_##symbol, 0, __builtin_return_address(0), {a, b, c, d, e, f}}); \
  }
SEEP_MAPPING_HOOKS(SEEP_DEFINE)
#undef SEEP_DEFINE

std::span<const SystemHook> MappingHooks() {
#define SEEP_LIST(symbol, handler) \
  SystemHook{&real_##symbol, reinterpret_cast<void*>(&Hooked##symbol)},
  static const std::array kHooks = {SEEP_MAPPING_HOOKS(SEEP_LIST)};
#undef SEEP_LIST
  return kHooks;
}

void* RouteMappingSyscall(long number) {
  switch (number) {
    case SYS_mmap:
      return reinterpret_cast<void*>(&ThroughSyscall<Map>);
    case SYS_munmap:
      return reinterpret_cast<void*>(&ThroughSyscall<Unmap>);
    case SYS_mremap:
      return reinterpret_cast<void*>(&ThroughSyscall<Remap>);
    case SYS_mprotect:
    case kPkeyMprotect:
      return reinterpret_cast<void*>(&ThroughSyscall<Protect>);
    case SYS_madvise:
      return reinterpret_cast<void*>(&ThroughSyscall<Advise>);
    case SYS_brk:
      return reinterpret_cast<void*>(&ThroughSyscall<SetBreak>);
    default:
      return nullptr;
  }
}

}  // namespace seep
