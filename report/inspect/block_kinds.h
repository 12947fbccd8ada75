// Says what each block is, from its first words.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "report/inspect/block_index.h"
#include "report/inspect/image/loaded_modules.h"
#include "report/inspect/image/readers.h"
#include "report/inspect/paths/holder_tree.h"

namespace seep {

using KindId = uint32_t;

struct BlockKind {
  BlockGroup::Form form = BlockGroup::Form::kUntyped;
  std::string name;
  HolderTree::Name step = HolderTree::kNoName;  // what a path through such a block says
  bool is_counted = true;  // false for the lesser blocks of a structure, whose kind follows its own
  // Whether words in it that look like pointers are more likely left from an earlier block.
  bool has_stale_words = false;
};

class BlockKinds {
 public:
  BlockKinds(const MemoryImage& image, LoadedModules& modules, RandomReader& memory,
             const BlockIndex& blocks, HolderTree& holders);

  // Call it for each block in order, with all its words or the first few hundred.
  void Recognise(BlockId block, std::span<const uint64_t> words);
  // Call it after the last block.
  void Finish();

  KindId Of(BlockId block) const { return of_block_[block]; }
  // Returns whether the first is a lesser block of a structure of the second one's kind.
  bool IsPartOf(BlockId part, BlockId main) const {
    return !kinds_[Of(part)].is_counted && Of(part) == Of(main) + 1;
  }
  const BlockKind& operator[](KindId kind) const { return kinds_[kind]; }

 private:
  std::optional<KindId> TypeAt(uint64_t word);
  std::optional<KindId> Structure(BlockId block, std::span<const uint64_t> words);
  KindId Content(BlockId block, std::span<const uint64_t> words) const;

  const MemoryImage& image_;
  LoadedModules& modules_;
  RandomReader& memory_;
  const BlockIndex& blocks_;
  HolderTree& holders_;
  AddressRange module_bounds_;
  std::vector<BlockKind> kinds_;
  std::vector<KindId> of_block_;
  FlatMap<uint64_t, std::optional<KindId>> by_vtable_;
  FlatMap<std::string, KindId> by_type_;
  std::vector<std::pair<BlockId, KindId>> parts_;
};

}  // namespace seep
