#include "interpose/gperftools/real_library.h"

#include <cstring>
#include <span>

#include "interpose/base/dynamic_section.h"
#include "interpose/base/fork_gate.h"

namespace seep::gperftools {
namespace {

// Its messages survive stripping.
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

}  // namespace

void* FindReal(std::string_view function) {
  const fork_gate::Pass pass;
  return FindForeignDefinition(function);
}

bool HasRealCpuProfiler() {
  return FindReal("ProfilerStart") != nullptr ||
         ProgramContains("PROFILE: interrupts/evictions/bytes");
}

bool HasRealHeapProfiler() {
  return FindReal("HeapProfilerStart") != nullptr || ProgramContains("Starting tracking the heap");
}

}  // namespace seep::gperftools
