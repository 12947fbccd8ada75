// Follows the references in a Java heap from its roots, from outside and without a pause, to find
// the objects that own native memory. An owner is any object with the memory's address in a long.
#pragma once

#include <functional>

#include "report/inspect/java_heap/java_classes.h"
#include "report/inspect/java_heap/vm_handles.h"
#include "report/inspect/paths/holder_tree.h"

namespace seep {

inline constexpr const char* kGarbageRoot = "garbage that awaits a collection";

struct JavaTrace {
  struct Owned {
    uint64_t address = 0;
    HolderTree::Id holder = HolderTree::kNone;
  };
  struct MappedBuffer {
    AddressRange range;
    HolderTree::Id holder = HolderTree::kNone;
  };

  std::vector<Owned> native;
  std::vector<MappedBuffer> mapped_buffers;
  FlatMap<uint64_t, HolderTree::Id> loaders;  // by object
  uint64_t references = 0;
  // Whether a reference led to no object, as when the collector was moving them.
  bool has_broken_references = false;
  bool is_cut_short = false;
};

struct TraceContext {
  const MemoryImage& image;
  RandomReader& memory;
  const VmTables& tables;
  const ObjectLayout& layout;
  const JavaClasses& classes;
  const VmHandles& handles;
  HolderTree& holders;
  const std::function<bool(uint64_t address)>& is_in_block;
  uint64_t most_references = 0;
};

JavaTrace TraceJavaHeap(const TraceContext& context);

}  // namespace seep
