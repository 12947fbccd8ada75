#include "interpose/base/arena.h"

#include <sys/mman.h>

#include <array>
#include <atomic>
#include <cstring>

#include "interpose/format/control.h"
#include "interpose/platform/cpu.h"
#include "interpose/platform/syscall.h"

namespace seep::arena {
namespace {

// The arena belongs to the process, since some of its memory outlasts a recording.
struct Arena {
  std::atomic<size_t> budget{0};  // 0 for the default
  std::atomic<size_t> mapped{0};
  std::atomic<size_t> extents_used{0};
  std::atomic<bool> unlocks{false};
  // The default budget cannot fill this list. If a larger one does, the ledger does not know the
  // further memory as seep's, and it is not given back.
  std::array<Extent, 4096> extents{};
};
constinit Arena arena;

size_t LimitFor(Priority priority) {
  return Budget() / 4 *
         (priority == Priority::kNames       ? 2
          : priority == Priority::kEssential ? 4
                                             : 3);
}

void Register(uintptr_t start, size_t bytes, bool is_lasting) {
  for (size_t index = 0; index < arena.extents.size(); ++index) {
    uintptr_t unused = 0;
    if (arena.extents[index].start != 0 ||
        !arena.extents[index].start.compare_exchange_strong(unused, start))
      continue;
    arena.extents[index].is_lasting = is_lasting;
    arena.extents[index].bytes = bytes;
    size_t used = arena.extents_used;
    while (used <= index && !arena.extents_used.compare_exchange_weak(used, index + 1)) {
    }
    return;
  }
}

void Unregister(uintptr_t start) {
  for (Extent& extent : std::span(arena.extents).first(arena.extents_used)) {
    if (extent.start != start) continue;
    extent.bytes = 0;
    extent.start = 0;
  }
}

void* MapPages(size_t bytes, bool is_lasting, uintptr_t wanted = 0) {
  // The last flag keeps the host's mappings from merging with these, which would slow their calls.
  const long pages = Syscall(SYS_mmap, wanted, bytes, PROT_READ | PROT_WRITE,
                             MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (pages <= 0) return nullptr;
  if (arena.unlocks) Syscall(SYS_munlock, pages, bytes);
  Register(pages, bytes, is_lasting);
  return reinterpret_cast<void*>(pages);
}

}  // namespace

extern "C" [[gnu::visibility("default")]] constinit const format::OwnMemory seep_own_memory{
    &arena.extents, std::tuple_size_v<decltype(arena.extents)>, sizeof(Extent)};

void SetBudget(size_t bytes) { arena.budget = bytes; }

size_t Budget() { return arena.budget != 0 ? arena.budget.load() : kDefaultBudget; }

size_t MappedBytes() { return arena.mapped; }

bool IsNearlySpent(Priority priority) { return arena.mapped > LimitFor(priority) / 8 * 7; }

void* Map(size_t bytes, Priority priority) {
  const bool fits = arena.mapped.fetch_add(bytes) + bytes <= LimitFor(priority);
  void* pages = fits ? MapPages(bytes, priority == Priority::kLasting) : nullptr;
  if (pages == nullptr) arena.mapped -= bytes;
  return pages;
}

void Unmap(void* pages, size_t bytes) {
  if (pages == nullptr) return;
  UnmapSparse(pages, bytes);
  arena.mapped -= bytes;
}

void* MapSparse(size_t bytes, uintptr_t wanted) { return MapPages(bytes, true, wanted); }

void UnmapSparse(void* pages, size_t bytes) {
  Unregister(reinterpret_cast<uintptr_t>(pages));
  Syscall(SYS_munmap, pages, bytes);
}

void UnlockFromNowOn() { arena.unlocks = true; }

std::span<const Extent> Extents() { return std::span(arena.extents).first(arena.extents_used); }

void Retire(void* pages, size_t bytes) {
  if (pages == nullptr) return;
  Syscall(SYS_madvise, pages, bytes, MADV_DONTNEED);
  arena.mapped -= bytes;
}

bool Revive(size_t bytes) {
  if (arena.mapped.fetch_add(bytes) + bytes <= LimitFor(Priority::kLasting)) return true;
  arena.mapped -= bytes;
  return false;
}

void UnmapAll() {
  for (const Extent& extent : Extents()) {
    if (extent.bytes != 0 && !extent.is_lasting)
      Unmap(reinterpret_cast<void*>(extent.start.load()), extent.bytes);
  }
}

void Wipe(void* start, size_t bytes) {
  const auto first = reinterpret_cast<uintptr_t>(start);
  const uintptr_t low = PageAtOrAfter(first);
  const uintptr_t high = PageOf(first + bytes);
  if (low >= high || Syscall(SYS_madvise, low, high - low, MADV_DONTNEED) != 0) {
    std::memset(start, 0, bytes);
    return;
  }
  std::memset(start, 0, low - first);
  std::memset(reinterpret_cast<void*>(high), 0, first + bytes - high);
}

}  // namespace seep::arena
