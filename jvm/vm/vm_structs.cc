#include "jvm/vm/vm_structs.h"

#include <dlfcn.h>

#include "interpose/base/dynamic_section.h"
#include "interpose/base/system.h"

namespace seep::jvm {

uintptr_t VmStructs::Exported(const char* symbol) const {
  const void* address = dlsym(libjvm_, symbol);
  return address == nullptr ? 0 : *static_cast<const uintptr_t*>(address);
}

std::optional<uintptr_t> VmStructs::Field(std::string_view type, std::string_view field) const {
  const uintptr_t stride = Exported("gHotSpotVMStructEntryArrayStride");
  const uintptr_t type_name = Exported("gHotSpotVMStructEntryTypeNameOffset");
  const uintptr_t field_name = Exported("gHotSpotVMStructEntryFieldNameOffset");
  if (stride == 0) return std::nullopt;
  for (uintptr_t entry = Exported("gHotSpotVMStructs");
       entry != 0 && Load<const char*>(entry + type_name) != nullptr; entry += stride) {
    if (type != Load<const char*>(entry + type_name)) continue;
    if (field != Load<const char*>(entry + field_name)) continue;
    const bool is_static =
        Load<int32_t>(entry + Exported("gHotSpotVMStructEntryIsStaticOffset")) != 0;
    return Load<uintptr_t>(entry + Exported(is_static ? "gHotSpotVMStructEntryAddressOffset"
                                                      : "gHotSpotVMStructEntryOffsetOffset"));
  }
  return std::nullopt;
}

std::optional<uintptr_t> VmStructs::SizeOf(std::string_view type) const {
  const uintptr_t stride = Exported("gHotSpotVMTypeEntryArrayStride");
  const uintptr_t type_name = Exported("gHotSpotVMTypeEntryTypeNameOffset");
  if (stride == 0) return std::nullopt;
  for (uintptr_t entry = Exported("gHotSpotVMTypes");
       entry != 0 && Load<const char*>(entry + type_name) != nullptr; entry += stride) {
    if (type == Load<const char*>(entry + type_name)) {
      return Load<uintptr_t>(entry + Exported("gHotSpotVMTypeEntrySizeOffset"));
    }
  }
  return std::nullopt;
}

// That table is not exported. Its entries are like those of the other, so this looks for one in the
// library's data.
std::optional<uintptr_t> VmStructs::StaticFieldForCompilers(std::string_view type,
                                                            std::string_view field) const {
  const uintptr_t stride = Exported("gHotSpotVMStructEntryArrayStride");
  const uintptr_t type_name = Exported("gHotSpotVMStructEntryTypeNameOffset");
  const uintptr_t field_name = Exported("gHotSpotVMStructEntryFieldNameOffset");
  const uintptr_t is_static = Exported("gHotSpotVMStructEntryIsStaticOffset");
  const uintptr_t address = Exported("gHotSpotVMStructEntryAddressOffset");
  const auto* in_libjvm = reinterpret_cast<const void*>(Exported("gHotSpotVMStructs"));

  std::optional<uintptr_t> found;
  ForEachModule([&](const dl_phdr_info& module) {
    if (!ModuleContains(module, in_libjvm)) return false;
    const auto names = [&](uintptr_t slot, std::string_view name) {
      const auto* text = Load<const char*>(slot);
      return ModuleContains(module, text) && ModuleContains(module, text + name.size()) &&
             std::string_view(text, name.size()) == name && text[name.size()] == '\0';
    };
    for (const ElfW(Phdr) & segment : std::span(module.dlpi_phdr, module.dlpi_phnum)) {
      if (segment.p_type != PT_LOAD || (segment.p_flags & PF_W) == 0) continue;
      const uintptr_t start = module.dlpi_addr + segment.p_vaddr;
      for (uintptr_t entry = start / sizeof entry * sizeof entry;
           entry + stride <= start + segment.p_filesz && !found; entry += sizeof entry) {
        if (Load<int32_t>(entry + is_static) == 1 &&
            ModuleContains(module, Load<const void*>(entry + address)) &&
            names(entry + field_name, field) && names(entry + type_name, type)) {
          found = Load<uintptr_t>(entry + address);
        }
      }
    }
    return true;
  });
  return found;
}

}  // namespace seep::jvm
