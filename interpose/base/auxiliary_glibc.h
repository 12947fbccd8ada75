// What the kernel told the process as it started. Any thread may call it. Before glibc 2.16, the
// first call takes the loader's lock.
#pragma once

#include <elf.h>

#include <cstdint>

namespace seep {

// As getauxval, for types that every kernel gives.
uintptr_t AuxiliaryValue(uintptr_t type);

}  // namespace seep
