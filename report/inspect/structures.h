// Recognises well-known structures of several blocks, by what their main block holds.
#pragma once

#include <span>
#include <string_view>

#include "report/inspect/block_index.h"

namespace seep {

struct KnownStructure {
  std::string_view name;
  // The sizes that its main block has, over all releases and allocators.
  uint64_t smallest;
  uint64_t largest;
  bool (*matches)(const BlockIndex& blocks, const AddressRange& block,
                  std::span<const uint64_t> words);
};

// The blocks that a main block points to the start of are the structure's other parts.
std::span<const KnownStructure> KnownStructures();

}  // namespace seep
