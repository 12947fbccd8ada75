#include "interpose/base/dynamic_section.h"

#include <algorithm>

namespace seep {
namespace {

constexpr uint16_t kHiddenVersion = 0x8000;

std::span<const ElfW(Phdr)> Segments(const dl_phdr_info& module) {
  return {module.dlpi_phdr, module.dlpi_phnum};
}

}  // namespace

DynamicSection::DynamicSection(const dl_phdr_info& module) : bias_(module.dlpi_addr) {
  const auto segments = Segments(module);
  const auto dynamic = std::ranges::find(segments, PT_DYNAMIC, &ElfW(Phdr)::p_type);
  if (dynamic == segments.end()) return;

  const auto value = [&](ElfW(Sxword) tag) -> uintptr_t {
    const auto* entry = reinterpret_cast<const ElfW(Dyn)*>(bias_ + dynamic->p_vaddr);
    while (entry->d_tag != DT_NULL && entry->d_tag != tag) ++entry;
    return entry->d_tag == tag ? entry->d_un.d_val : 0;
  };
  // glibc adds the bias in place, except in read-only dynamic sections such as the vDSO's.
  const auto pointer = [&](ElfW(Sxword) tag) {
    const uintptr_t address = value(tag);
    return reinterpret_cast<const void*>(address != 0 && address < bias_ ? address + bias_
                                                                         : address);
  };
  const auto relocations = [&](ElfW(Sxword) start, ElfW(Sxword) size) {
    return std::span(static_cast<const ElfW(Rela)*>(pointer(start)),
                     value(size) / sizeof(ElfW(Rela)));
  };
  symbols_ = static_cast<const ElfW(Sym)*>(pointer(DT_SYMTAB));
  strings_ = static_cast<const char*>(pointer(DT_STRTAB));
  versions_ = static_cast<const uint16_t*>(pointer(DT_VERSYM));
  gnu_hash_ = static_cast<const uint32_t*>(pointer(DT_GNU_HASH));
  sysv_hash_ = static_cast<const uint32_t*>(pointer(DT_HASH));
  // The relative ones come first, name no symbol, and are most of a large library's.
  data_relocations_ = relocations(DT_RELA, DT_RELASZ);
  data_relocations_ =
      data_relocations_.subspan(std::min(value(DT_RELACOUNT), data_relocations_.size()));
  call_relocations_ = relocations(DT_JMPREL, DT_PLTRELSZ);
}

bool DynamicSection::Defines(uint32_t index, std::string_view name) const {
  // The name is not compared by strcmp, which another interposer may be in the middle of looking
  // up.
  const char* defined = NameOf(symbols_[index]);
  for (const char c : name) {
    if (*defined++ != c) return false;
  }
  // A non-PIE program lists a function whose address it takes with a value, yet undefined.
  return symbols_[index].st_shndx != SHN_UNDEF && *defined == '\0' &&
         (versions_ == nullptr || (versions_[index] & kHiddenVersion) == 0);
}

uint32_t DynamicSection::FindInGnuHash(std::string_view name) const {
  const uint32_t bucket_count = gnu_hash_[0];
  const uint32_t first_hashed = gnu_hash_[1];
  const uint32_t* buckets = gnu_hash_ + 4 + gnu_hash_[2] * (sizeof(ElfW(Addr)) / sizeof(uint32_t));
  const uint32_t* chain = buckets + bucket_count;
  if (bucket_count == 0) return 0;

  uint32_t hash = 5381;
  for (const char c : name) hash = hash * 33 + static_cast<unsigned char>(c);
  for (uint32_t index = buckets[hash % bucket_count]; index != 0; ++index) {
    const uint32_t link = chain[index - first_hashed];
    if ((link | 1) == (hash | 1) && Defines(index, name)) return index;
    if ((link & 1) != 0) break;
  }
  return 0;
}

uint32_t DynamicSection::FindInSysvHash(std::string_view name) const {
  const uint32_t symbol_count = sysv_hash_[1];
  for (uint32_t index = 1; index < symbol_count; ++index) {
    if (Defines(index, name)) return index;
  }
  return 0;
}

const ElfW(Sym) * DynamicSection::FindSymbol(std::string_view name) const {
  uint32_t index = 0;
  if (gnu_hash_ != nullptr) {
    index = FindInGnuHash(name);
  } else if (sysv_hash_ != nullptr) {
    index = FindInSysvHash(name);
  }
  return index == 0 ? nullptr : &symbols_[index];
}

std::span<const ElfW(Sym)> DynamicSection::UnhashedSymbols() const {
  return {symbols_, gnu_hash_ != nullptr    ? gnu_hash_[1]
                    : sysv_hash_ != nullptr ? sysv_hash_[1]
                                            : 0};
}

void* DynamicSection::FindDefinition(std::string_view name) const {
  const ElfW(Sym)* symbol = FindSymbol(name);
  if (symbol == nullptr) return nullptr;
  const uintptr_t address = bias_ + symbol->st_value;
  if (ELF64_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC) {
    // On AArch64 the argument lists the features of the CPU. With none, any answer is safe.
    return reinterpret_cast<void* (*)(uint64_t)>(address)(0);
  }
  return reinterpret_cast<void*>(address);
}

bool ModuleContains(const dl_phdr_info& module, const void* address) {
  const uintptr_t elf_address = reinterpret_cast<uintptr_t>(address) - module.dlpi_addr;
  return std::ranges::any_of(Segments(module), [&](const ElfW(Phdr) & segment) {
    return segment.p_type == PT_LOAD && elf_address - segment.p_vaddr < segment.p_memsz;
  });
}

void* FindForeignDefinition(std::string_view name) {
  void* found = nullptr;
  ForEachModule([&](const dl_phdr_info& module) {
    if (ModuleContains(module, reinterpret_cast<void*>(&FindForeignDefinition))) return false;
    found = DynamicSection(module).FindDefinition(name);
    return found != nullptr;
  });
  return found;
}

void* FindFollowingDefinition(std::string_view name) {
  void* found = nullptr;
  bool passed = false;
  ForEachModule([&](const dl_phdr_info& module) {
    if (passed) found = DynamicSection(module).FindDefinition(name);
    passed = passed || ModuleContains(module, reinterpret_cast<void*>(&FindForeignDefinition));
    return found != nullptr;
  });
  return found != nullptr ? found : FindForeignDefinition(name);
}

}  // namespace seep
