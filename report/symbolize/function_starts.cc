#include "report/symbolize/function_starts.h"

#include <algorithm>
#include <cstdlib>
#include <span>

namespace seep {
namespace {

// The header of .eh_frame_hdr, in the one form that linkers write. Offsets count from its start.
// The guest has its own reader, which trusts an image that the loader has mapped, but this one must
// check a file's count.
struct IndexHeader {
  static constexpr uint32_t kVersionAndEncodings = 0x3b031b01;

  uint32_t version_and_encodings;
  int32_t frames;
  uint32_t count;
};
struct IndexEntry {
  int32_t function;
  int32_t description;
};

bool IsInFunction(Dwfl_Module* module, uint64_t address) {
  Dwarf_Addr bias = 0;
  Dwarf_CFI* tables = dwfl_module_eh_cfi(module, &bias);
  Dwarf_Frame* frame = nullptr;
  const bool is_found = dwarf_cfi_addrframe(tables, address - bias, &frame) == 0;
  std::free(frame);
  return is_found;
}

std::span<const IndexEntry> ReadIndex(Elf* elf, const GElf_Phdr& segment) {
  const Elf_Data* data = elf_getdata_rawchunk(elf, static_cast<int64_t>(segment.p_offset),
                                              segment.p_filesz, ELF_T_WORD);
  if (data == nullptr || data->d_size < sizeof(IndexHeader)) return {};
  const auto* header = static_cast<const IndexHeader*>(data->d_buf);
  const size_t room = (data->d_size - sizeof(IndexHeader)) / sizeof(IndexEntry);
  if (header->version_and_encodings != IndexHeader::kVersionAndEncodings || header->count > room) {
    return {};
  }
  return {reinterpret_cast<const IndexEntry*>(header + 1), header->count};
}

}  // namespace

// This reads the index itself, because libdw tells only from where one unwind rule holds, which may
// be the middle of a function.
FunctionStarts::FunctionStarts(Dwfl_Module* module) : module_(module) {
  GElf_Addr bias = 0;
  Elf* elf = dwfl_module_getelf(module, &bias);
  GElf_Phdr segment;
  for (int index = 0; gelf_getphdr(elf, index, &segment) != nullptr; ++index) {
    if (segment.p_type != PT_GNU_EH_FRAME) continue;
    for (const IndexEntry& entry : ReadIndex(elf, segment)) {
      starts_.push_back(bias + segment.p_vaddr + entry.function);
    }
  }
  std::ranges::sort(starts_);
}

std::optional<uint64_t> FunctionStarts::Find(uint64_t address) const {
  const auto after = std::ranges::upper_bound(starts_, address);
  if (after == starts_.begin() || !IsInFunction(module_, address)) return std::nullopt;
  return after[-1];
}

}  // namespace seep
