#include "jvm/vm/vm_structs.h"

#include <dlfcn.h>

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

}  // namespace seep::jvm
