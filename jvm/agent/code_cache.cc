#include "jvm/agent/code_cache.h"

namespace seep::jvm {
namespace {

// Returns 0 if no blob of this heap holds the address.
uintptr_t FindInHeap(const VmLayout& layout, uintptr_t heap, uintptr_t pc) {
  constexpr uint8_t kFreeSegment = 0xff;
  const auto& cache = layout.code_cache;
  const auto start = Load<uintptr_t>(heap + cache.memory + cache.low);
  if (pc < start || pc >= Load<uintptr_t>(heap + cache.memory + cache.high)) return 0;

  // Each segment's entry says how far to step back towards the first segment of its block.
  const auto map = Load<uintptr_t>(heap + cache.segment_map + cache.low);
  const auto shift = Load<int>(heap + cache.log2_segment_size);
  uintptr_t segment = (pc - start) >> shift;
  while (const auto step = Load<uint8_t>(map + segment)) {
    if (step == kFreeSegment || step > segment) return 0;
    segment -= step;
  }
  return start + (segment << shift) + cache.block_header_size;
}

}  // namespace

bool InInterpreter(const VmLayout& layout, uintptr_t pc) {
  const auto queue = Load<uintptr_t>(layout.interpreter.code_address);
  return queue != 0 && pc - Load<uintptr_t>(queue + layout.interpreter.buffer) <
                           Load<uint32_t>(queue + layout.interpreter.length);
}

std::optional<CodeBlob> CodeBlob::Find(const VmLayout& layout, uintptr_t pc) {
  const auto& cache = layout.code_cache;
  const auto root = Load<uintptr_t>(cache.heaps_address);
  if (root == 0) return std::nullopt;
  const uintptr_t heaps =
      cache.is_list ? Load<uintptr_t>(root + cache.list_data) : cache.heaps_address;
  const int count = cache.is_list ? Load<int>(root + cache.list_length) : 1;
  for (int i = 0; i < count; ++i) {
    const uintptr_t blob = FindInHeap(layout, Load<uintptr_t>(heaps + i * sizeof heaps), pc);
    if (blob != 0) return CodeBlob(layout, blob);
  }
  return std::nullopt;
}

uint32_t CodeBlob::ScopeAt(uintptr_t pc) const {
  const auto& desc = layout_.pc_desc;
  const auto wanted = static_cast<intptr_t>(pc - Locate(layout_.nmethod.code));
  const uintptr_t table = Locate(layout_.nmethod.pcs);
  uintptr_t low = 0;
  uintptr_t high = static_cast<uint32_t>(Locate(layout_.nmethod.pcs_end) - table) /
                   static_cast<uint32_t>(desc.size);
  while (low < high) {
    const uintptr_t middle = (low + high) / 2;
    const uintptr_t entry = table + middle * desc.size;
    const auto offset = Load<int>(entry + desc.pc_offset);
    if (offset == wanted) return Load<uint32_t>(entry + desc.scope_offset);
    if (offset < wanted) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return 0;
}

Scope CodeBlob::ReadScope(uint32_t scope) const {
  CompressedStream stream(Locate(layout_.nmethod.scopes) + scope, layout_.varint_bias);
  const uint32_t caller = stream.Unsigned();
  const uint32_t method_number = stream.Unsigned();  // from 1
  const int bytecode_index = static_cast<int>(stream.Unsigned()) - 1;
  if (method_number == 0) return {};
  const uintptr_t slot = Locate(layout_.nmethod.metadata) + (method_number - 1) * sizeof(uintptr_t);
  return {Load<uintptr_t>(slot), bytecode_index, caller};
}

}  // namespace seep::jvm
