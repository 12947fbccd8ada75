// Adds up the blocks into groups that a person recognises.
#pragma once

#include "report/inspect/java_heap/java_vm.h"
#include "report/inspect/reference_graph.h"
#include "report/model/profile.h"

namespace seep {

struct GroupingInput {
  const MemoryImage& image;
  const BlockIndex& blocks;
  const BlockKinds& kinds;
  const ReferenceGraph& graph;
  const HolderTree& holders;
  const std::vector<bool>& is_owned_by_java;  // a Java object points to the block itself
  const JavaOwners& java;
  std::span<const LiveSample> samples;
  bool wants_examples = false;
  std::span<const AddressRange> inherited;
};

// Returns whether the middle of the block lies in one of the ranges, which are in order.
bool IsInherited(const AddressRange& block, std::span<const AddressRange> inherited);

// Returns the groups, largest first. The smallest groups and holdings are joined, so that their
// number is bounded and their sum is still the whole.
std::vector<BlockGroup> GroupBlocks(const GroupingInput& input);

}  // namespace seep
