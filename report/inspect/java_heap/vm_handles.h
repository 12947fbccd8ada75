// Finds the objects that the JVM's own handles keep alive.
#pragma once

#include <vector>

#include "report/inspect/java_heap/vm_tables.h"

namespace seep {

struct VmHandles {
  std::vector<uint64_t> jni;  // global references
  std::vector<uint64_t> own;
};

VmHandles FindVmHandles(const VmTables& tables, const LoadedModule& library,
                        const MemoryImage& image, RandomReader& memory);

}  // namespace seep
