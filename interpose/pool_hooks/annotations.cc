#include "interpose/pool_hooks/annotations.h"

#include <algorithm>
#include <span>
#include <string_view>

#include "interpose/base/system.h"
#include "interpose/format/pools.h"
#include "interpose/include/seep.h"
#include "interpose/session/pool_calls.h"

namespace seep {
namespace {

constexpr std::string_view kNoteName("seep\0", 5);
constexpr uint32_t kNoteType = 1;

uintptr_t Word(const void* address) { return reinterpret_cast<uintptr_t>(address); }

constexpr seep_pool_calls kCalls = {
    .take =
        [](const void* pool, const void* block, size_t size) {
          pool_calls::Take({format::kAnnotatedEntry, "", Word(pool), Word(block), size});
        },
    .give_back = [](const void* pool,
                    const void* block) { pool_calls::Return(Word(pool), Word(block)); },
    .reset = [](const void* pool) { pool_calls::Reset(Word(pool)); },
};

bool IsLoaded(const dl_phdr_info& module, uintptr_t start, size_t size, ElfW(Word) flag) {
  return std::ranges::any_of(std::span(module.dlpi_phdr, module.dlpi_phnum),
                             [&](const ElfW(Phdr) & segment) {
                               const uintptr_t offset = start - module.dlpi_addr - segment.p_vaddr;
                               return segment.p_type == PT_LOAD && (segment.p_flags & flag) != 0 &&
                                      offset <= segment.p_memsz && size <= segment.p_memsz - offset;
                             });
}

// Returns the address of the pointer that the first note names, or 0. All notes name the same.
uintptr_t FindHook(uintptr_t at, uintptr_t end) {
  const auto padded = [](uintptr_t size) { return (size + 3) / 4 * 4; };
  while (at + sizeof(ElfW(Nhdr)) <= end) {
    const auto note = Load<ElfW(Nhdr)>(at);
    const std::string_view name(reinterpret_cast<const char*>(at + sizeof note), note.n_namesz);
    const uintptr_t content = at + sizeof note + padded(note.n_namesz);
    at = content + padded(note.n_descsz);
    if (at <= end && note.n_type == kNoteType && note.n_descsz == sizeof(int32_t) &&
        name == kNoteName)
      return content + Load<int32_t>(content);
  }
  return 0;
}

}  // namespace

void SwitchPoolMacros(const dl_phdr_info& module, bool is_on) {
  for (const ElfW(Phdr) & segment : std::span(module.dlpi_phdr, module.dlpi_phnum)) {
    const uintptr_t start = module.dlpi_addr + segment.p_vaddr;
    if (segment.p_type != PT_NOTE || !IsLoaded(module, start, segment.p_memsz, PF_R)) continue;
    const uintptr_t hook = FindHook(start, start + segment.p_memsz);
    if (hook == 0 || !IsLoaded(module, hook, sizeof(void*), PF_W)) continue;
    __atomic_store_n(reinterpret_cast<const seep_pool_calls**>(hook), is_on ? &kCalls : nullptr,
                     __ATOMIC_RELEASE);
  }
}

}  // namespace seep
