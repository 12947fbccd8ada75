#include "interpose/base/arena.h"

#include <sys/mman.h>

#include <atomic>

#include "interpose/base/syscall_x86_64.h"

namespace seep::arena {
namespace {

constinit std::atomic<size_t> budget{kDefaultBudget};
constinit std::atomic<size_t> mapped{0};

}  // namespace

void SetBudget(size_t bytes) { budget = bytes; }

size_t MappedBytes() { return mapped; }

void* Map(size_t bytes, Need need) {
  const size_t limit = need == Need::kEssential ? budget.load() : budget / 8 * 5;
  if (mapped.fetch_add(bytes) + bytes <= limit) {
    const long pages = Syscall(SYS_mmap, nullptr, bytes, PROT_READ | PROT_WRITE,
                               MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages > 0) return reinterpret_cast<void*>(pages);
  }
  mapped -= bytes;
  return nullptr;
}

void Unmap(void* pages, size_t bytes) {
  if (pages == nullptr) return;
  Syscall(SYS_munmap, pages, bytes);
  mapped -= bytes;
}

void Retire(void* pages, size_t bytes) {
  if (pages == nullptr) return;
  Syscall(SYS_madvise, pages, bytes, MADV_DONTNEED);
  mapped -= bytes;
}

}  // namespace seep::arena
