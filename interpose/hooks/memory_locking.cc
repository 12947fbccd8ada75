#include "interpose/hooks/memory_locking.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include <algorithm>

#include "interpose/base/arena.h"
#include "interpose/base/dynamic_section.h"
#include "interpose/base/system.h"
#include "interpose/platform/cpu.h"
#include "interpose/sources/census/area_reader.h"

namespace seep::memory_locking {
namespace {

constexpr int kAllOnFault = 4;  // MCL_ONFAULT, from Linux 4.4 on
constexpr int kOnFault = 1;     // MLOCK_ONFAULT

// Calls visit(start, end) for the arena's extents and the library's segments.
template <typename Visit>
void ForEachOwnRange(Visit visit) {
  for (const arena::Extent& extent : arena::Extents()) {
    if (const uintptr_t start = extent.start) visit(start, PageAtOrAfter(start + extent.bytes));
  }
  ForEachModule([&](const dl_phdr_info& module) {
    if (!ModuleContains(module, reinterpret_cast<void*>(&UnlockOwnMemory))) return false;
    for (const ElfW(Phdr) & segment : std::span(module.dlpi_phdr, module.dlpi_phnum)) {
      const uintptr_t start = module.dlpi_addr + segment.p_vaddr;
      if (segment.p_type == PT_LOAD) visit(PageOf(start), PageAtOrAfter(start + segment.p_memsz));
    }
    return true;
  });
}

// Calls visit(start, bytes) for all the rest. Returns whether the list could be read.
template <typename Visit>
bool ForEachHostRange(AreaReader& areas, Visit visit) {
  const int maps = OpenFile("/proc/self/maps", O_RDONLY);
  areas.Begin(maps);
  for (Area area; areas.Next(area) && area.name != "[vsyscall]";) {
    for (uintptr_t at = area.start; at < area.end;) {
      uintptr_t own_start = area.end;
      uintptr_t own_end = area.end;
      ForEachOwnRange([&](uintptr_t start, uintptr_t end) {
        if (end <= at || start >= own_start) return;
        own_start = start;
        own_end = end;
      });
      if (own_start > at) visit(at, own_start - at);
      at = own_end;
    }
  }
  CloseFile(maps);
  return !areas.failed();
}

}  // namespace

bool LockHostsMemory(int flags) {
  auto* areas = static_cast<AreaReader*>(arena::MapSparse(sizeof(AreaReader)));
  if (areas == nullptr) return false;
  rlimit limit{};
  uint64_t total = 0;
  const bool fits = Syscall(SYS_getrlimit, RLIMIT_MEMLOCK, &limit) == 0 &&
                    ForEachHostRange(*areas, [&](uintptr_t, size_t bytes) { total += bytes; }) &&
                    total <= limit.rlim_cur;
  const long lock = (flags & kAllOnFault) != 0 ? kMlock2 : SYS_mlock;
  // mlockall itself passes over a range whose pages cannot be brought in.
  const bool is_locked = fits && !forbidden_calls[lock] &&
                         ForEachHostRange(*areas, [lock](uintptr_t start, size_t bytes) {
                           Syscall(lock, start, bytes, kOnFault);
                         });
  arena::UnmapSparse(areas, sizeof(AreaReader));
  return is_locked &&
         ((flags & MCL_FUTURE) == 0 || Syscall(SYS_mlockall, flags & ~MCL_CURRENT) == 0);
}

void UnlockOwnMemory(int flags) {
  if ((flags & MCL_FUTURE) != 0) arena::UnlockFromNowOn();
  ForEachOwnRange([](uintptr_t start, uintptr_t end) { Syscall(SYS_munlock, start, end - start); });
}

}  // namespace seep::memory_locking
