#include "interpose/gperftools/real_library.h"

#include <atomic>
#include <cstring>
#include <span>

#include "interpose/base/dynamic_section.h"
#include "interpose/base/fork_gate.h"
#include "interpose/base/system.h"
#include "interpose/session/lifecycle.h"

namespace seep::gperftools {
namespace {

// A library that is linked in can be known by its messages, which survive stripping.
bool ProgramContains(std::string_view message) {
  bool contains = false;
  ForEachModule([&](const dl_phdr_info& program) {
    for (const ElfW(Phdr) & segment : std::span(program.dlpi_phdr, program.dlpi_phnum)) {
      if (segment.p_type != PT_LOAD || (segment.p_flags & (PF_R | PF_W)) != PF_R) continue;
      contains |= memmem(reinterpret_cast<const void*>(program.dlpi_addr + segment.p_vaddr),
                         segment.p_filesz, message.data(), message.size()) != nullptr;
    }
    return true;
  });
  return contains;
}

void* Find(std::string_view function) {
  // This may be the program's first call into seep, and the gate needs the fork handlers.
  lifecycle::HandleForks();
  const fork_gate::Guard no_fork(kSecond / 10);
  return FindForeignDefinition(function);
}

}  // namespace

// A child that is forked while the loader's lock is held hangs at its next use of that lock. So
// the usual answer, that there is no real library, is found only once.
void* FindReal(std::string_view function) {
  enum class Presence : uint8_t { kUnknown, kAbsent, kPresent };
  static constinit std::atomic<Presence> presence{Presence::kUnknown};
  if (presence == Presence::kUnknown) {
    const bool is_present =
        Find("ProfilerStart") != nullptr || Find("HeapProfilerStart") != nullptr;
    presence = is_present ? Presence::kPresent : Presence::kAbsent;
  }
  return presence == Presence::kPresent ? Find(function) : nullptr;
}

bool HasRealCpuProfiler() {
  return Find("ProfilerStart") != nullptr || ProgramContains("PROFILE: interrupts/evictions/bytes");
}

bool HasRealHeapProfiler() {
  return Find("HeapProfilerStart") != nullptr || ProgramContains("Starting tracking the heap");
}

}  // namespace seep::gperftools
