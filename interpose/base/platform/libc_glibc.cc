#include "interpose/base/platform/libc.h"

#include <algorithm>
#include <atomic>

#include "interpose/base/dynamic_section.h"
#include "interpose/base/system.h"
#include "interpose/platform/cpu.h"

extern "C" [[gnu::weak]] unsigned long getauxval(unsigned long type) noexcept;
extern "C" [[gnu::weak]] int RegisterAtFork(void (*)(), void (*)(), void (*)(),
                                            void* module) asm("__register_atfork");

namespace seep {
namespace {

constinit std::atomic<const uintptr_t*> first_entry{nullptr};

// The auxiliary vector follows the arguments and the environment. The program may have changed
// those, but only to other pointers or to null, and a type is neither.
const uintptr_t* FindFirstEntry() {
  const auto* arguments = static_cast<const uintptr_t* const*>(FindForeignDefinition("_dl_argv"));
  if (arguments == nullptr) return nullptr;
  const uintptr_t* word = *arguments;
  while (*word == 0 || *word >= kPageBytes) ++word;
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

bool IsLibc(const DynamicSection& module) {
  return module.FindDefinition("gnu_get_libc_version") != nullptr;
}

bool IsPartOfLibc(std::string_view name) {
  return name.starts_with("libc.so") || name.starts_with("libc-") || name.starts_with("libpthread");
}

bool HasSupportedLibc() { return RegisterAtFork != nullptr; }

// The library is never unloaded, so the handlers belong to no module.
void RegisterForkHandlers(void (*before)(), void (*in_parent)(), void (*in_child)()) {
  RegisterAtFork(before, in_parent, in_child, nullptr);
}

// A pthread_t is the address of the thread's descriptor, which lies in the top page of its stack.
uintptr_t EndOfThreadStack(pthread_t thread) { return PageOf(thread) + kPageBytes; }

// glibc keeps the top of such a stack, and subtracts the size even when the top is null.
bool HasCallersStack(const pthread_attr_t& attributes) {
  void* start = nullptr;
  size_t bytes = 0;
  pthread_attr_getstack(&attributes, &start, &bytes);
  return reinterpret_cast<uintptr_t>(start) + bytes != 0;
}

uint64_t SizeWithLibcHeader(uint64_t size) {
  constexpr uint64_t kSmallestChunk = 4 * sizeof(size_t);
  return std::max<uint64_t>(size + sizeof(size_t), kSmallestChunk);
}

// The free lists point at the header of a chunk, which begins in the last word of the block before.
bool MayBeLibcFreeListLink(uintptr_t pointer, uintptr_t block_end) {
  return pointer % (2 * sizeof(size_t)) == 0 && block_end - pointer <= sizeof(size_t);
}

}  // namespace seep
