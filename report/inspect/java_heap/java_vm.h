// A HotSpot JVM in an image: where its memory is, and which of its objects own native memory.
#pragma once

#include "report/inspect/java_heap/heap_tracer.h"
#include "report/inspect/java_heap/metaspace.h"
#include "report/model/warning.h"

namespace seep {

struct JavaOwners {
  struct Loader {
    std::string type;
    HolderTree::Id holder = HolderTree::kNone;
    LoaderSize size;
  };

  JavaTrace trace;
  std::vector<Loader> loaders;  // but for the JDK's own
  // Why some owners may be missing, if they may.
  std::optional<Warning> shortfall;
};

class JavaVm {
 public:
  // Returns null if the image has no JVM that describes itself.
  static std::unique_ptr<JavaVm> Find(const MemoryImage& image, LoadedModules& modules);

  JavaVm(const MemoryImage& image, LoadedModules& modules, const LoadedModule& library);

  std::string Release();
  // Claims the heap and the code cache, whose bounds the JVM gives.
  void ClaimKnownAreas(AreaMap& areas);
  // Also claims metaspace, so the allocators and the stacks must have claimed theirs.
  JavaOwners FindOwners(HolderTree& holders, const std::function<bool(uint64_t)>& is_in_block,
                        uint64_t most_references, AreaMap& areas);
  std::vector<Inspection::Tracked> Tracking(std::span<const AddressRange> blocks);

 private:
  uint32_t CountCollections();

  const MemoryImage& image_;
  const LoadedModule& library_;
  RandomReader memory_;
  VmTables tables_;
  ObjectLayout layout_;
};

}  // namespace seep
