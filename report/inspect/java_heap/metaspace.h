// Finds a JVM's metaspace, and the share of each class loader, by where its classes' metadata lies.
// The JVM describes neither to debuggers.
#pragma once

#include <map>

#include "report/inspect/image/area_map.h"
#include "report/inspect/java_heap/java_classes.h"

namespace seep {

struct LoaderSize {
  uint64_t resident = 0;
  uint64_t classes = 0;
};

// Claims the memory, and returns the sizes by the address of each ClassLoaderData.
std::map<uint64_t, LoaderSize> ClaimMetaspace(const VmTables& tables, const JavaClasses& classes,
                                              const MemoryImage& image, RandomReader& memory,
                                              AreaMap& areas);

}  // namespace seep
