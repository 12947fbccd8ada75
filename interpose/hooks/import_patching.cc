#include "interpose/hooks/import_patching.h"

#include <dlfcn.h>
#include <linux/futex.h>
#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <cstring>
#include <optional>

#include "interpose/base/dynamic_section.h"
#include "interpose/base/fork_gate.h"
#include "interpose/base/platform/libc.h"
#include "interpose/base/safe_point.h"
#include "interpose/base/system.h"
#include "interpose/hooks/platform/relocations.h"
#include "interpose/platform/cpu.h"

namespace seep {
namespace {

constexpr uint64_t kTimeout = 2 * kSecond;

const ElfW(Phdr) * SegmentAround(const dl_phdr_info& module, ElfW(Word) type, uintptr_t address) {
  for (const ElfW(Phdr) & segment : std::span(module.dlpi_phdr, module.dlpi_phnum)) {
    const uintptr_t start = module.dlpi_addr + segment.p_vaddr;
    if (segment.p_type == type && address - start < segment.p_memsz) return &segment;
  }
  return nullptr;
}

// The kernel adds 0 to the word, atomically.
bool IsWritable(uintptr_t address) {
  return Syscall(SYS_futex, address, FUTEX_WAKE_OP_PRIVATE, 0, 0, address,
                 FUTEX_OP(FUTEX_OP_ADD, 0, FUTEX_OP_CMP_EQ, 0)) != -EFAULT;
}

void Store(const dl_phdr_info& module, uintptr_t slot, void* value) {
  const ElfW(Phdr)* load = SegmentAround(module, PT_LOAD, slot);
  if (load == nullptr || (load->p_flags & PF_W) == 0) return;
  // The loader protects whole pages only, rounding the end of RELRO down. On some CPUs musl leaves
  // its own RELRO writable, and gives the rest of that page to malloc.
  const uintptr_t page = PageOf(slot);
  const bool protected_page =
      SegmentAround(module, PT_GNU_RELRO, page + PageBytes() - 1) != nullptr &&
      !(IsMusl() && IsWritable(slot));
  if (protected_page && Syscall(SYS_mprotect, page, PageBytes(), PROT_READ | PROT_WRITE) != 0) {
    return;
  }
  __atomic_store_n(reinterpret_cast<void**>(slot), value, __ATOMIC_RELEASE);
  if (protected_page) Syscall(SYS_mprotect, page, PageBytes(), PROT_READ);
}

// The loader appends to its list, and counts all that it has ever added.
struct ModuleList {
  uint64_t loads = 0;
  size_t size = 0;
};

ModuleList ReadModuleList() {
  ModuleList list;
  ForEachModule([&list](const dl_phdr_info& module) {
    list = {module.dlpi_adds, list.size + 1};
    return false;
  });
  return list;
}

// The calls of glibc's loader are made under its locks, and before a thread is whole.
bool IsPatchable(const dl_phdr_info& module) {
  const bool is_loader =
      !IsMusl() && ModuleContains(module, reinterpret_cast<void*>(AuxiliaryValue(AT_BASE)));
  return !is_loader && !ModuleContains(module, reinterpret_cast<void*>(&IsPatchable));
}

struct Import {
  uintptr_t slot;
  void* current;
  bool is_call;
  bool is_lazy;  // the loader has yet to bind it
};

// Calls visit(import, redirection) for each import that has a redirection.
template <typename Visit>
void ForEachImport(const dl_phdr_info& module, std::span<const Redirection> redirections,
                   Visit visit) {
  const DynamicSection section(module);
  for (const auto relocations : {section.call_relocations(), section.data_relocations()}) {
    for (const ElfW(Rela) & relocation : relocations) {
      const uintptr_t slot = module.dlpi_addr + relocation.r_offset;
      if (!HoldsSymbolAddress(relocation) || slot % sizeof(void*) != 0) continue;
      void* current = Load<void*>(slot);
      const bool is_call = IsCallSlot(relocation);
      // Data is bound already, and its value is far cheaper to look at than its name.
      const auto is_held = [current](const Redirection& each) {
        return current == each.from || current == each.to;
      };
      if (!is_call && std::ranges::none_of(redirections, is_held)) continue;
      const char* name = section.NameOf(section.symbol(ELF64_R_SYM(relocation.r_info)));
      const auto wanted =
          std::ranges::find_if(redirections, [name](const Redirection& redirection) {
            return redirection.symbol[0] == name[0] && std::strcmp(redirection.symbol, name) == 0;
          });
      if (wanted == redirections.end() || wanted->from == nullptr) continue;
      const bool is_lazy =
          is_call && ModuleContains(module, current) && current != section.FindDefinition(name);
      visit(Import{slot, current, is_call, is_lazy}, *wanted);
    }
  }
}

// A library that was opened with RTLD_DEEPBIND may have another allocator than the program. Binding
// its remaining calls to the program's would mix the two.
bool IsBoundElsewhere(const dl_phdr_info& module, std::span<const Redirection> redirections) {
  bool is_elsewhere = false;
  ForEachImport(module, redirections, [&](const Import& import, const Redirection& redirection) {
    is_elsewhere |= import.is_call && !import.is_lazy && import.current != redirection.from &&
                    import.current != redirection.to;
  });
  return is_elsewhere;
}

}  // namespace

void PatchModule(const dl_phdr_info& module, std::span<const Redirection> redirections,
                 bool binds_lazy) {
  ForEachImport(module, redirections, [&](const Import& import, const Redirection& redirection) {
    if (import.current == redirection.from || (import.is_lazy && binds_lazy)) {
      Store(module, import.slot, redirection.to);
    }
  });
}

void ImportPatcher::Begin(std::span<const Redirection> redirections) {
  redirections_ = redirections;
  loads_patched_ = 0;
  is_active_ = true;
}

void ImportPatcher::PatchNewModules(bool is_worker) {
  if (!is_active_) return;
  std::optional<fork_gate::Guard> no_fork;
  const auto excludes_forks = [&] {
    return !is_worker || no_fork.emplace(loads_patched_ == 0 ? kTimeout : 0) || loads_patched_ == 0;
  };
  if (!excludes_forks()) return;
  const ModuleList before = ReadModuleList();
  // The wait below does not see a dlopen that is under way on this very thread.
  if (before.loads == loads_patched_ || (is_worker && !IsAtSafePoint())) return;
  no_fork.reset();

  // This waits for any dlopen under way, so all modules of that list are then fully relocated.
  Dl_info ignored;
  dladdr(reinterpret_cast<void*>(&IsPatchable), &ignored);
  // The lock is not waited for: its holder may need the loader's lock, which this thread may have.
  if (!excludes_forks() || !lock_.TryAcquire()) return;
  // The outer visit holds the list's lock, so nothing is unloaded meanwhile.
  ForEachModule([&](const dl_phdr_info&) {
    const ModuleList now = ReadModuleList();
    const auto all_but_last = [&now](uint64_t count) {
      return now.size - std::min<uint64_t>(count, now.size);
    };
    const size_t first = all_but_last(now.loads - loads_patched_);
    const size_t end = all_but_last(now.loads - before.loads);
    size_t index = 0;
    ForEachModule([&](const dl_phdr_info& module) {
      if (is_active_ && index >= first && index < end && IsPatchable(module)) {
        PatchModule(module, redirections_, !IsBoundElsewhere(module, redirections_));
      }
      return ++index >= end;
    });
    loads_patched_ = now.loads == before.loads ? before.loads : loads_patched_.load();
    return true;
  });
  lock_.Release();
}

// A module that is half loaded has none of seep's addresses, so nothing is stored in it.
void ImportPatcher::Restore() {
  if (!is_active_.exchange(false)) return;
  const fork_gate::Guard no_fork(kTimeout);
  ForEachModule([this](const dl_phdr_info& module) {
    if (!IsPatchable(module)) return false;
    ForEachImport(module, redirections_, [&](const Import& import, const Redirection& redirection) {
      if (import.current == redirection.to) Store(module, import.slot, redirection.from);
    });
    return false;
  });
}

}  // namespace seep
