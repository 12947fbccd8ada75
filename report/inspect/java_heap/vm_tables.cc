#include "report/inspect/java_heap/vm_tables.h"

namespace seep {
namespace {

constexpr size_t kMostEntries = 1 << 14;
constexpr size_t kLongestName = 200;

template <typename Table>
uint64_t ValueIn(const Table& table, std::string_view name) {
  const auto found = table.find(name);
  return found == table.end() ? 0 : found->second;
}

}  // namespace

VmTables::VmTables(LoadedModules& modules, const LoadedModule& library, RandomReader& memory)
    : memory_(memory) {
  const auto exported = [&](const std::string& name) {
    return memory.Word(modules.AddressOf(library, "gHotSpotVM" + name));
  };
  const auto text_at = [&](uint64_t at) { return memory.Text(memory.Word(at), kLongestName); };

  const uint64_t type = exported("StructEntryTypeNameOffset");
  const uint64_t field = exported("StructEntryFieldNameOffset");
  const uint64_t is_static = exported("StructEntryIsStaticOffset");
  const uint64_t offset = exported("StructEntryOffsetOffset");
  const uint64_t address = exported("StructEntryAddressOffset");
  uint64_t stride = exported("StructEntryArrayStride");
  for (uint64_t at = exported("Structs"), count = 0;
       memory.Word(at + type) != 0 && count++ < kMostEntries; at += stride) {
    fields_[text_at(at + type) + "::" + text_at(at + field)] =
        memory.Word(at + (memory.Get<int32_t>(at + is_static) != 0 ? address : offset));
  }

  const uint64_t name = exported("TypeEntryTypeNameOffset");
  const uint64_t size = exported("TypeEntrySizeOffset");
  stride = exported("TypeEntryArrayStride");
  for (uint64_t at = exported("Types"), count = 0;
       memory.Word(at + name) != 0 && count++ < kMostEntries; at += stride) {
    sizes_[text_at(at + name)] = memory.Word(at + size);
  }
  ReadFlags();
}

void VmTables::ReadFlags() {
  const std::string type = Has("JVMFlag::flags") ? "JVMFlag" : "Flag";
  const uint64_t first = memory_.Word(Field(type + "::flags"));
  const uint64_t count = std::min<uint64_t>(memory_.Word(Field(type + "::numFlags")), kMostEntries);
  for (uint64_t index = 0; index < count; ++index) {
    const uint64_t flag = first + index * SizeOf(type);
    flags_[memory_.Text(memory_.Word(flag + Field(type + "::_name")), kLongestName)] =
        memory_.Word(flag + Field(type + "::_addr"));
  }
}

uint64_t VmTables::Field(std::initializer_list<std::string_view> names) const {
  for (const std::string_view name : names) {
    if (Has(name)) return ValueIn(fields_, name);
  }
  return 0;
}

uint64_t VmTables::SizeOf(std::string_view type) const { return ValueIn(sizes_, type); }

uint64_t VmTables::Flag(std::string_view name) const { return ValueIn(flags_, name); }

}  // namespace seep
