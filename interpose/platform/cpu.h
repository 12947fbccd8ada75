// Facts about the CPU and its address space, such as the size of a page.
#pragma once

#include <cstdint>

#include "interpose/platform/cpu_x86_64.h"

namespace seep {

constexpr uintptr_t PageOf(uintptr_t address) { return address & ~(kPageBytes - 1); }
constexpr uintptr_t PageAtOrAfter(uintptr_t address) { return PageOf(address + kPageBytes - 1); }

}  // namespace seep
