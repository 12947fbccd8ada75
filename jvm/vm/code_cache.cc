#include "jvm/vm/code_cache.h"

#include <atomic>
#include <cstring>

namespace seep::jvm {
namespace {

// All compiled methods share one string constant.
constinit std::atomic<uintptr_t> compiled_method_name{0};

// Returns 0 if no blob of this heap holds the address.
uintptr_t FindInHeap(const VmLayout& layout, uintptr_t heap, uintptr_t pc) {
  constexpr uint8_t kFreeSegment = 0xff;
  const auto& cache = layout.code_cache;
  const auto start = Peek<uintptr_t>(heap + cache.memory + cache.low);
  if (pc < start || pc >= Peek<uintptr_t>(heap + cache.memory + cache.high)) return 0;

  // Each segment's entry says how far to step back towards the first segment of its block.
  const auto map = Peek<uintptr_t>(heap + cache.segment_map + cache.low);
  const auto shift = Peek<int>(heap + cache.log2_segment_size);
  uintptr_t segment = (pc - start) >> shift;
  while (const auto step = Peek<uint8_t>(map + segment)) {
    if (step == kFreeSegment || step > segment) return 0;
    segment -= step;
  }
  return start + (segment << shift) + cache.block_header_size;
}

}  // namespace

bool InInterpreter(const VmLayout& layout, uintptr_t pc) {
  const auto queue = Peek<uintptr_t>(layout.interpreter.code_address);
  return queue != 0 && pc - Peek<uintptr_t>(queue + layout.interpreter.buffer) <
                           Peek<uint32_t>(queue + layout.interpreter.length);
}

std::optional<CodeBlob> CodeBlob::Find(const VmLayout& layout, uintptr_t pc) {
  const auto& cache = layout.code_cache;
  const auto root = Peek<uintptr_t>(cache.heaps_address);
  if (root == 0) return std::nullopt;
  const uintptr_t heaps =
      cache.is_list ? Peek<uintptr_t>(root + cache.list_data) : cache.heaps_address;
  const int count = cache.is_list ? Peek<int>(root + cache.list_length) : 1;
  for (int i = 0; i < count; ++i) {
    const uintptr_t blob = FindInHeap(layout, Peek<uintptr_t>(heaps + i * sizeof heaps), pc);
    if (blob != 0) return CodeBlob(layout, blob);
  }
  return std::nullopt;
}

bool CodeBlob::NameStarts(std::string_view prefix) const {
  const auto name = Peek<uintptr_t>(address_ + layout_.blob.name);
  const std::string_view start = name == 0 ? "" : CheckedReads::ReadText(name, prefix.size());
  return !start.empty() && std::strncmp(start.data(), prefix.data(), prefix.size()) == 0;
}

bool CodeBlob::IsCompiledMethod() const {
  const auto name = Peek<uintptr_t>(address_ + layout_.blob.name);
  if (name != 0 && name == compiled_method_name.load(std::memory_order_relaxed)) return true;
  if (!NameStarts("nmethod")) return false;
  compiled_method_name.store(name, std::memory_order_relaxed);
  return true;
}

uintptr_t CodeBlob::EntryFrom(uintptr_t pc) const {
  const auto& desc = layout_.pc_desc;
  const auto wanted = static_cast<intptr_t>(pc - Locate(layout_.nmethod.code));
  const uintptr_t table = Locate(layout_.nmethod.pcs);
  const uintptr_t count = static_cast<uint32_t>(Locate(layout_.nmethod.pcs_end) - table) /
                          static_cast<uint32_t>(desc.size);
  uintptr_t low = 0;
  for (uintptr_t high = count; low < high;) {
    const uintptr_t middle = (low + high) / 2;
    const auto offset = Peek<int>(table + middle * desc.size + desc.pc_offset);
    if (offset == wanted) return table + middle * desc.size;
    if (offset < wanted) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low < count ? table + low * desc.size : 0;
}

uint32_t CodeBlob::ScopeAt(uintptr_t pc) const {
  const uintptr_t entry = EntryFrom(pc);
  const bool is_exact =
      entry != 0 &&
      Locate(layout_.nmethod.code) + Peek<int>(entry + layout_.pc_desc.pc_offset) == pc;
  return is_exact ? Peek<uint32_t>(entry + layout_.pc_desc.scope_offset) : 0;
}

uint32_t CodeBlob::ScopeAround(uintptr_t pc) const {
  const uintptr_t entry = EntryFrom(pc + 1);
  return entry == 0 ? 0 : Peek<uint32_t>(entry + layout_.pc_desc.scope_offset);
}

Scope CodeBlob::ReadScope(uint32_t scope) const {
  CompressedStream stream(Locate(layout_.nmethod.scopes) + scope, layout_.varint_bias);
  const uint32_t caller = stream.Unsigned();
  const uint32_t method_number = stream.Unsigned();  // from 1
  const int bytecode_index = static_cast<int>(stream.Unsigned()) - 1;
  if (method_number == 0) return {};
  const uintptr_t slot = Locate(layout_.nmethod.metadata) + (method_number - 1) * sizeof(uintptr_t);
  return {Peek<uintptr_t>(slot), bytecode_index, caller};
}

}  // namespace seep::jvm
