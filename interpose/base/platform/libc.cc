#include "interpose/base/platform/libc.h"

#include <algorithm>
#include <atomic>
#include <climits>
#include <span>

#include "interpose/base/dynamic_section.h"
#include "interpose/base/system.h"
#include "interpose/platform/cpu.h"
#include "interpose/platform/malloc_musl.h"

extern "C" [[gnu::weak]] unsigned long getauxval(unsigned long type) noexcept;
extern "C" [[gnu::weak]] int RegisterAtFork(void (*)(), void (*)(), void (*)(),
                                            void* module) asm("__register_atfork");
extern "C" [[gnu::weak]] const r_debug* const kMuslDebugList asm("_dl_debug_addr");

namespace seep {
namespace {

constinit std::atomic<const uintptr_t*> first_entry{nullptr};
// On x86-64 the descriptor is the last thing in its page, but for musl's keys.
constinit std::atomic<uintptr_t> bytes_above_descriptor{1};

// The auxiliary vector follows the arguments and the environment. The program may have changed
// those, but only to other pointers or to null, and a type is neither.
const uintptr_t* FindFirstEntry() {
  const auto* arguments = static_cast<const uintptr_t* const*>(FindForeignDefinition("_dl_argv"));
  if (arguments == nullptr) return nullptr;
  const uintptr_t* word = *arguments;
  while (*word == 0 || *word >= kSmallestPageBytes) ++word;
  return word;
}

}  // namespace

uintptr_t AuxiliaryValue(uintptr_t type) {
  if (getauxval != nullptr) return getauxval(type);
  if (first_entry == nullptr) first_entry = FindFirstEntry();
  for (const uintptr_t* entry = first_entry; entry != nullptr && entry[0] != AT_NULL; entry += 2) {
    if (entry[0] == type) return entry[1];
  }
  return 0;
}

const r_debug* MuslDebugList() { return &kMuslDebugList != nullptr ? kMuslDebugList : nullptr; }

bool IsLibc(const DynamicSection& module) {
  return module.FindDefinition(IsMusl() ? "_dl_debug_addr" : "gnu_get_libc_version") != nullptr;
}

bool IsPartOfLibc(std::string_view name) {
  return name.starts_with("libc.so") || name.starts_with("libc-") ||
         name.starts_with("libpthread") || name.starts_with("ld-musl");
}

bool HasSupportedLibc() {
  return IsMusl() ? FindForeignDefinition("_Fork") != nullptr : RegisterAtFork != nullptr;
}

void RegisterForkHandlers(void (*before)(), void (*in_parent)(), void (*in_child)()) {
  if (IsMusl()) {
    reinterpret_cast<decltype(&pthread_atfork)>(FindForeignDefinition("pthread_atfork"))(
        before, in_parent, in_child);
  } else {
    // The library is never unloaded, so the handlers belong to no module.
    RegisterAtFork(before, in_parent, in_child, nullptr);
  }
}

// On AArch64 the thread's variables lie above its descriptor.
void LearnThreadLayout() {
#if defined(__aarch64__)
  constexpr size_t kMuslKeyBytes = 128 * sizeof(void*);
  size_t variables = kMuslKeyBytes;
  size_t alignment = 0;
  if (void* ask = FindForeignDefinition("_dl_get_tls_static_info")) {
    reinterpret_cast<void (*)(size_t*, size_t*)>(ask)(&variables, &alignment);
  } else {
    ForEachModule([&](const dl_phdr_info& module) {
      for (const ElfW(Phdr) & segment : std::span(module.dlpi_phdr, module.dlpi_phnum))
        variables += segment.p_type == PT_TLS ? segment.p_memsz : 0;
      return false;
    });
  }
  bytes_above_descriptor =
      reinterpret_cast<uintptr_t>(__builtin_thread_pointer()) - pthread_self() + variables;
#endif
}

uintptr_t BytesAboveDescriptor() { return bytes_above_descriptor; }

uintptr_t EndOfThreadStack() { return PageAtOrAfter(pthread_self() + bytes_above_descriptor); }

unsigned CountThreadKeys() { return IsMusl() ? 128 : PTHREAD_KEYS_MAX; }

// glibc keeps the top of such a stack, and subtracts the size even when the top is null.
// musl fails then.
bool HasCallersStack(const pthread_attr_t& attributes) {
  void* start = nullptr;
  size_t bytes = 0;
  return pthread_attr_getstack(&attributes, &start, &bytes) == 0 &&
         reinterpret_cast<uintptr_t>(start) + bytes != 0;
}

uint64_t SizeWithLibcHeader(uint64_t size) {
  constexpr uint64_t kSmallestChunk = 4 * sizeof(size_t);
  return IsMusl() ? musl::SlotBytesFor(size)
                  : std::max<uint64_t>(size + sizeof(size_t), kSmallestChunk);
}

// The free lists point at the header of a chunk, which begins in the last word of the block before.
// musl has no such lists.
bool MayBeLibcFreeListLink(uintptr_t pointer, uintptr_t block_end) {
  return !IsMusl() && pointer % (2 * sizeof(size_t)) == 0 && block_end - pointer <= sizeof(size_t);
}

}  // namespace seep
