#include <link.h>
#include <pthread.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <span>

#include "interpose/base/system.h"
#include "interpose/platform/cpu.h"
#include "interpose/sources/census/platform/signatures.h"

namespace seep {
namespace {

// malloc/arena.c: every arena but the first lives in heaps of this size and alignment, and is
// itself at the start of one.
constexpr uintptr_t kHeapBytes = 64 << 20;
struct HeapHeader {
  uintptr_t arena;
  uintptr_t previous;
  uintptr_t bytes;
  uintptr_t accessible_bytes;
};

// malloc/malloc.c: a chunk starts with the size of the one before, and its own with these flags.
constexpr uintptr_t kChunkIsMapped = 2;

bool IsHeap(uintptr_t page, const HeapHeader& header) {
  return page % kHeapBytes == 0 && header.arena != 0 && header.arena % kHeapBytes < kPageBytes &&
         header.previous % kHeapBytes == 0 && header.bytes != 0 &&
         header.bytes <= header.accessible_bytes && header.accessible_bytes <= kHeapBytes;
}

}  // namespace

template <typename T>
bool Signatures::Read(uintptr_t address, T& value) const {
  return Syscall(SYS_pread64, memory_, &value, sizeof value, address) == sizeof value;
}

uintptr_t Signatures::NextHeapPlace(uintptr_t address) {
  return (address / kHeapBytes + 1) * kHeapBytes;
}

uintptr_t Signatures::EndOfMallocMapping(uintptr_t page) const {
  std::array<uintptr_t, 4> words{};
  if (!Read(page, words)) return 0;
  if (IsHeap(page, {words[0], words[1], words[2], words[3]})) return page + kHeapBytes;
  const uintptr_t bytes = PageOf(words[1]);
  const bool is_chunk = words[0] == 0 && words[1] - bytes == kChunkIsMapped && bytes < page;
  return is_chunk && bytes != 0 ? page + bytes : 0;
}

// A thread's descriptor has its own address as its first and third word, and is as far below the
// top in every stack. The main thread's is not on a stack, so that thread has to search for the
// place.
bool Signatures::IsTopOfThreadStack(uintptr_t page) const {
  constexpr size_t kAlignmentInWords = 4;
  std::array<uintptr_t, kPageBytes / sizeof(uintptr_t)> words{};
  if (!Read(page, words)) return false;
  const auto is_descriptor = [&](size_t at) {
    const uintptr_t address = page + at * sizeof(uintptr_t);
    return words[at] == address && words[at + 2] == address;
  };
  if (ThreadId() != ProcessId())
    return is_descriptor(pthread_self() % kPageBytes / sizeof(uintptr_t));
  for (size_t at = 0; at < words.size() && page != PageOf(pthread_self());
       at += kAlignmentInWords) {
    if (is_descriptor(at)) return true;
  }
  return false;
}

uintptr_t Signatures::EndOfModule(uintptr_t page) const {
  struct {
    ElfW(Ehdr) file;
    std::array<ElfW(Phdr), 24> segments;
  } headers{};
  if (!Read(page, headers) || std::memcmp(headers.file.e_ident, ELFMAG, SELFMAG) != 0 ||
      headers.file.e_phoff != sizeof headers.file) {
    return 0;
  }
  uintptr_t lowest = UINTPTR_MAX;
  uintptr_t highest = 0;
  const size_t count = std::min<size_t>(headers.file.e_phnum, headers.segments.size());
  for (const ElfW(Phdr) & segment : std::span(headers.segments).first(count)) {
    if (segment.p_type != PT_LOAD) continue;
    lowest = std::min(lowest, PageOf(segment.p_vaddr));
    highest = std::max<uintptr_t>(highest, segment.p_vaddr + segment.p_memsz);
  }
  return highest == 0 ? 0 : PageAtOrAfter(page + highest - lowest);
}

}  // namespace seep
