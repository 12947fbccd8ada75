// HotSpot's performance counters, which jstat shows. They are read in place, from any thread, with
// no lock and no call into the JVM, which never unmaps them. Not for use in a hook.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "jvm/vm/vm_structs.h"

namespace seep::jvm {

void FindPerfCounters(const VmStructs& structs);

// Both give nothing under -XX:-UsePerfData, and until the JVM has made that counter.
std::optional<uint64_t> PerfNumber(std::string_view name);
std::string_view PerfText(std::string_view name);

}  // namespace seep::jvm
