#include "interpose/detour/decoder.h"

#include <dlfcn.h>
#include <sys/mman.h>

#include <span>

#include "interpose/base/dynamic_section.h"
#include "interpose/base/fixed_string.h"
#include "interpose/base/platform/libc.h"
#include "interpose/format/control.h"
#include "unwinder/eh_frame.h"

namespace seep {

namespace {

// musl never unloads a library, but what was only read of it need not stay resident.
void DropCleanPages(const void* inside) {
  ForEachModule([inside](const dl_phdr_info& module) {
    if (!ModuleContains(module, inside)) return false;
    for (const ElfW(Phdr) & segment : std::span(module.dlpi_phdr, module.dlpi_phnum)) {
      const uintptr_t start = PageAtOrAfter(module.dlpi_addr + segment.p_vaddr);
      const uintptr_t end = PageOf(module.dlpi_addr + segment.p_vaddr + segment.p_filesz);
      if (segment.p_type == PT_LOAD && (segment.p_flags & PF_W) == 0 && start < end)
        Syscall(SYS_madvise, start, end - start, MADV_DONTNEED);
    }
    return true;
  });
}

}  // namespace

std::optional<CodeRange> FunctionAround(uintptr_t address) {
  PlacedModule module;
  if (!modules::Find(address, module)) return std::nullopt;
  const std::optional<FrameDescription> description = FindFrameDescription(module, address);
  if (!description) return std::nullopt;
  return CodeRange{description->function_start, description->function_end};
}

std::optional<CodeRange> FunctionAt(uintptr_t start) {
  const std::optional<CodeRange> function = FunctionAround(start);
  return function && function->start == start ? function : std::nullopt;
}

CodeRange SegmentAround(const dl_phdr_info& module, uintptr_t address) {
  for (const ElfW(Phdr) & segment : std::span(module.dlpi_phdr, module.dlpi_phnum)) {
    const uintptr_t start = module.dlpi_addr + segment.p_vaddr;
    const CodeRange range{start, start + segment.p_memsz};
    if (segment.p_type == PT_LOAD && segment.p_flags == (PF_R | PF_X) && range.Contains(address))
      return range;
  }
  return {};
}

Decoder::Decoder() {
  const Path path = modules::PathBesideOwn(format::kDecoderName);
  library_ = path.view().empty() ? nullptr : dlopen(path.c_str(), RTLD_NOW);
  if (library_ != nullptr) {
    decode_ = reinterpret_cast<DecodeFunction>(dlsym(library_, kDecodeSymbol));
  }
  if (decode_ == nullptr) dlerror();  // the host must not find this error
}

Decoder::~Decoder() {
  if (Instruction none; decode_ != nullptr) decode_(0, 0, none);
  if (library_ != nullptr) dlclose(library_);
  if (decode_ != nullptr && IsMusl()) DropCleanPages(reinterpret_cast<const void*>(decode_));
}

}  // namespace seep
