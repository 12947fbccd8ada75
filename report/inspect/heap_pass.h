// One reading of an image: it walks the heaps, recognises the blocks, and finds what holds each.
#pragma once

#include "report/inspect/grouping.h"
#include "report/inspect/inspector.h"
#include "report/inspect/thread_stacks.h"
#include "report/inspect/walk/heap_walk.h"

namespace seep {

// A block that no root led to.
struct UnreachedBlock {
  uint64_t start = 0;
  uint32_t size = 0;         // up to the most that it can hold
  uint32_t fingerprint = 0;  // of its first bytes

  auto operator<=>(const UnreachedBlock&) const = default;
};

class HeapPass {
 public:
  // `vm` may be null. With `doubted`, the pass only looks for pointers to those blocks, which is
  // quicker, and takes all other blocks for roots.
  HeapPass(const MemoryImage& image, LoadedModules& modules, JavaVm* vm,
           const InspectionRequest& request, std::span<const UnreachedBlock> doubted = {});

  double bytes() const;
  // These return the blocks in order.
  std::vector<UnreachedBlock> Unreached() const { return Select(false); }
  std::vector<UnreachedBlock> Reached() const { return Select(true); }
  // Takes for roots the unreached blocks that are not among those of a later pass. They have
  // changed, or the pointer to them was on the move.
  void KeepOnlyUnreachedOf(std::span<const UnreachedBlock> later);

  // Calls the blocks that are still unreached lost, and adds everything up. Call it once.
  Inspection Finish();

 private:
  struct RootWord {
    uint64_t address;
    uint64_t word;
  };

  void Show(const std::string& step) const;
  UnreachedBlock Identify(BlockId block) const;
  std::vector<UnreachedBlock> Select(bool is_reached) const;
  void ClaimKnownAreas();
  void NarrowTo(std::span<const UnreachedBlock> doubted);
  std::vector<RootWord> ReadGlobals();
  void AddGlobal(const RootWord& global);
  HolderTree::Id JvmPart(const std::string& name);
  void AddRoots(std::span<const AddressRange> ranges, HolderTree::Id holder);
  void DoubtWhatRegistersMayHold();
  void FindHolders(std::span<const RootWord> earlier_globals);

  const MemoryImage& image_;
  LoadedModules& modules_;
  JavaVm* vm_;
  const InspectionRequest& request_;
  bool is_second_;
  SequentialReader in_order_{image_};
  RandomReader at_random_{image_};
  AreaMap areas_{image_};
  HolderTree holders_;
  Heaps heaps_;
  std::vector<AddressRange> undoubted_;
  Breakdown memory_;
  std::optional<BlockIndex> blocks_;
  std::optional<BlockKinds> kinds_;
  std::optional<ReferenceGraph> graph_;
  std::vector<ThreadStack> stacks_;
  JavaOwners java_;
  std::vector<bool> is_owned_by_java_;
};

}  // namespace seep
