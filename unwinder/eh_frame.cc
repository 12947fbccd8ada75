#include "unwinder/eh_frame.h"

#include <dwarf.h>

#include <algorithm>

namespace seep {
namespace {

// Returns a CIE or FDE, without its length. The 64-bit form does not occur in .eh_frame, and fails
// here.
DwarfReader EntryAt(uintptr_t address, uintptr_t start, uintptr_t end) {
  if (address < start || address >= end) return DwarfReader().Take(1);
  DwarfReader reader(address, end);
  return reader.Take(reader.Fixed<uint32_t>());
}

bool ReadCommonEntry(DwarfReader entry, FrameDescription& description) {
  if (entry.Fixed<uint32_t>() != 0) return false;
  const auto version = entry.Fixed<uint8_t>();
  DwarfReader augmentation = entry;
  while (entry.Fixed<char>() != '\0') {
  }
  description.code_alignment = entry.Unsigned();
  description.data_alignment = entry.Signed();
  description.return_address_register = version == 1 ? entry.Fixed<uint8_t>() : entry.Unsigned();

  DwarfReader data;
  while (const char letter = augmentation.Fixed<char>()) {
    if (letter == 'z') {
      description.has_augmentation_data = true;
      data = entry.Take(entry.Unsigned());
    } else if (letter == 'R') {
      description.pointer_encoding = data.Fixed<uint8_t>();
    } else if (letter == 'P') {
      data.Pointer(data.Fixed<uint8_t>());
    } else if (letter == 'L') {
      data.Fixed<uint8_t>();
    } else if (letter == 'S') {
      description.is_signal_frame = true;
    } else if (letter != 'B' && letter != 'G') {  // AArch64's second key, and tagged stacks
      return false;
    }
  }
  description.common_instructions = entry;
  return entry.ok() && data.ok();
}

}  // namespace

uint64_t DwarfReader::Leb128(bool is_signed) {
  uint64_t value = 0;
  for (unsigned shift = 0; shift < 64; shift += 7) {
    const auto byte = Fixed<uint8_t>();
    value |= uint64_t{byte & 0x7fU} << shift;
    if ((byte & 0x80) != 0) continue;
    const bool negative = is_signed && (byte & 0x40) != 0 && shift + 7 < 64;
    return negative ? value | ~uint64_t{0} << (shift + 7) : value;
  }
  ok_ = false;
  return 0;
}

uintptr_t DwarfReader::Pointer(uint8_t encoding) {
  const uintptr_t base = (encoding & 0x70) == DW_EH_PE_pcrel ? at_ : 0;
  switch (encoding & 0x0f) {
    case DW_EH_PE_absptr:
    case DW_EH_PE_udata8:
    case DW_EH_PE_sdata8:
      return base + Fixed<uint64_t>();
    case DW_EH_PE_udata4:
      return base + Fixed<uint32_t>();
    case DW_EH_PE_sdata4:
      return base + Fixed<int32_t>();
    case DW_EH_PE_uleb128:
      return base + Unsigned();
    case DW_EH_PE_sleb128:
      return base + Signed();
    default:
      ok_ = false;
      return 0;
  }
}

UnwindIndex ReadUnwindIndex(const PlacedModule& module) {
  constexpr uintptr_t kMaxHeaderBytes = 24;
  if (module.unwind_index == 0) {
    const UnwindIndex& built = modules::Get(module.id).built_index;
    return {built.entries, built.count, built.base + module.bias};
  }
  DwarfReader header(module.unwind_index, module.unwind_index + kMaxHeaderBytes);
  const auto version = header.Fixed<uint8_t>();
  const auto section_encoding = header.Fixed<uint8_t>();
  const auto count_encoding = header.Fixed<uint8_t>();
  const auto entry_encoding = header.Fixed<uint8_t>();
  if (version != 1 || entry_encoding != (DW_EH_PE_datarel | DW_EH_PE_sdata4)) return {};
  header.Pointer(section_encoding);
  const uintptr_t count = header.Pointer(count_encoding);
  if (!header.ok()) return {};
  return {reinterpret_cast<const UnwindIndex::Entry*>(header.position()), count,
          module.unwind_index};
}

std::optional<FrameDescription> ReadFrameDescription(uintptr_t address, uintptr_t start,
                                                     uintptr_t end) {
  DwarfReader entry = EntryAt(address, start, end);
  const uintptr_t common_base = entry.position();
  const uintptr_t common = common_base - entry.Fixed<uint32_t>();
  FrameDescription description;
  if (!entry.ok() || !ReadCommonEntry(EntryAt(common, start, end), description))
    return std::nullopt;
  description.function_start = entry.Pointer(description.pointer_encoding);
  description.function_end =
      description.function_start + entry.Pointer(description.pointer_encoding & 0x0f);
  if (description.has_augmentation_data) entry.Take(entry.Unsigned());
  description.instructions = entry;
  return entry.ok() ? std::optional(description) : std::nullopt;
}

std::optional<FrameDescription> FindFrameDescription(const PlacedModule& module, uintptr_t pc) {
  const UnwindIndex index = ReadUnwindIndex(module);
  const auto* after = std::ranges::upper_bound(index.entries, index.entries + index.count,
                                               static_cast<intptr_t>(pc - index.base), {},
                                               &UnwindIndex::Entry::function);
  if (after == index.entries) return std::nullopt;

  // A program with gaps is placed segment by segment, so its end says nothing about this section.
  constexpr uintptr_t kMaxEntryBytes = 16 << 20;
  const uintptr_t address = index.base + after[-1].description;
  const bool is_placed_whole = module.Contains(index.base);
  std::optional<FrameDescription> description =
      ReadFrameDescription(address, is_placed_whole ? module.start : 0,
                           is_placed_whole ? module.end : address + kMaxEntryBytes);
  if (description && (pc < description->function_start || pc >= description->function_end))
    description.reset();
  return description;
}

}  // namespace seep
