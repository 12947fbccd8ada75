// Reads the figures of the JVM's Native Memory Tracking from the headers that it puts before each
// of its blocks.
#pragma once

#include "report/inspect/java_heap/vm_tables.h"
#include "report/model/inspection.h"

namespace seep {

// Returns the categories, largest first, or none if tracking is off.
std::vector<Inspection::Tracked> ReadMemoryTracking(const VmTables& tables,
                                                    const LoadedModule& library,
                                                    const MemoryImage& image, RandomReader& memory,
                                                    std::span<const AddressRange> blocks);

}  // namespace seep
