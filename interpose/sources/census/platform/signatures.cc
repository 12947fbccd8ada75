#include "interpose/sources/census/platform/signatures.h"

#include <link.h>
#include <pthread.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <span>

#include "interpose/base/platform/libc.h"
#include "interpose/base/system.h"
#include "interpose/platform/cpu.h"
#include "interpose/platform/malloc_glibc.h"
#include "interpose/platform/malloc_musl.h"
#include "interpose/platform/thread_descriptor.h"

namespace seep {
namespace {

using glibc::kHeapBytes;

struct HeapHeader {
  uintptr_t arena;
  uintptr_t previous;
  uintptr_t bytes;
  uintptr_t accessible_bytes;
};

bool IsHeap(uintptr_t page, const HeapHeader& header) {
  return page % kHeapBytes == 0 && header.arena != 0 &&
         header.arena % kHeapBytes < kSmallestPageBytes && header.previous % kHeapBytes == 0 &&
         header.bytes != 0 && header.bytes <= header.accessible_bytes &&
         header.accessible_bytes <= kHeapBytes;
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
  if (IsMusl()) {
    musl::GroupRecord record{};
    return musl::MayBeRecord(words[0]) && Read(words[0], record) && record.group == page &&
                   record.mapped_bytes() != 0
               ? PageAtOrAfter(page + record.mapped_bytes())
               : 0;
  }
  if (IsHeap(page, {words[0], words[1], words[2], words[3]})) return page + kHeapBytes;
  const uintptr_t bytes = glibc::BytesOfMappedChunk(words[0], words[1]);
  return bytes != 0 && bytes < page ? page + bytes : 0;
}

uintptr_t Signatures::DescriptorPageBelow(uintptr_t end) {
  return PageOf(end - BytesAboveDescriptor());
}

// The descriptor is as far below the top in every stack. The main thread's is not on a stack, so
// that thread has to search for the place.
bool Signatures::IsEndOfThreadStack(uintptr_t end) const {
  std::array<uint64_t, 512> words{};
  const auto is_descriptor = [&](uintptr_t start, size_t at) {
    return IsThreadDescriptor(std::span(words).subspan(at).first<kDescriptorWords>(),
                              start + at * sizeof(uint64_t));
  };
  if (ThreadId() != ProcessId()) {
    const uintptr_t start = end - (EndOfThreadStack() - pthread_self());
    return ReadAt(memory_, words.data(), kDescriptorWords * sizeof(uint64_t), start) &&
           is_descriptor(start, 0);
  }
  constexpr size_t kAlignmentInWords = 2;
  const uintptr_t start =
      std::min(end - sizeof words, (end - BytesAboveDescriptor()) / 16 * 16 - 256);
  if (pthread_self() - start < sizeof words || !Read(start, words)) return false;
  for (size_t at = 0; at + kDescriptorWords <= words.size(); at += kAlignmentInWords) {
    if (is_descriptor(start, at)) return true;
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
