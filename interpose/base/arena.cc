#include "interpose/base/arena.h"

#include <sys/mman.h>

#include <array>
#include <atomic>
#include <cstring>

#include "interpose/platform/cpu.h"
#include "interpose/platform/syscall.h"

namespace seep::arena {
namespace {

constinit std::atomic<size_t> budget{kDefaultBudget};
constinit std::atomic<size_t> mapped{0};

// More than the default budget can fill. Beyond it, the ledger does not know the memory as seep's,
// and it is not given back.
constinit std::array<Extent, 4096> extents{};
constinit std::atomic<size_t> extents_used{0};

size_t LimitFor(Need need) {
  return budget / 4 * (need == Need::kDescriptive ? 2 : need == Need::kEssential ? 4 : 3);
}

void Register(uintptr_t start, size_t bytes, bool is_lasting) {
  for (size_t index = 0; index < extents.size(); ++index) {
    uintptr_t unused = 0;
    if (extents[index].start != 0 || !extents[index].start.compare_exchange_strong(unused, start))
      continue;
    extents[index].is_lasting = is_lasting;
    extents[index].bytes = bytes;
    size_t used = extents_used;
    while (used <= index && !extents_used.compare_exchange_weak(used, index + 1)) {
    }
    return;
  }
}

void Unregister(uintptr_t start) {
  for (Extent& extent : std::span(extents).first(extents_used)) {
    if (extent.start != start) continue;
    extent.bytes = 0;
    extent.start = 0;
  }
}

}  // namespace

void SetBudget(size_t bytes) { budget = bytes; }

size_t Budget() { return budget; }

size_t MappedBytes() { return mapped; }

bool IsNearlySpent(Need need) { return mapped > LimitFor(need) / 8 * 7; }

void* Map(size_t bytes, Need need) {
  if (mapped.fetch_add(bytes) + bytes <= LimitFor(need)) {
    // The last flag keeps the host's mappings from merging with these, which would slow their
    // calls.
    const long pages = Syscall(SYS_mmap, nullptr, bytes, PROT_READ | PROT_WRITE,
                               MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (pages > 0) {
      Register(pages, bytes, need == Need::kLasting);
      return reinterpret_cast<void*>(pages);
    }
  }
  mapped -= bytes;
  return nullptr;
}

void Unmap(void* pages, size_t bytes) {
  if (pages == nullptr) return;
  Unregister(reinterpret_cast<uintptr_t>(pages));
  Syscall(SYS_munmap, pages, bytes);
  mapped -= bytes;
}

std::span<const Extent> Extents() { return std::span(extents).first(extents_used); }

void Retire(void* pages, size_t bytes) {
  if (pages == nullptr) return;
  Syscall(SYS_madvise, pages, bytes, MADV_DONTNEED);
  mapped -= bytes;
}

bool Revive(size_t bytes) {
  if (mapped.fetch_add(bytes) + bytes <= LimitFor(Need::kLasting)) return true;
  mapped -= bytes;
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
