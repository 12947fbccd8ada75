// Serves the macros for pools in seep.h.
#pragma once

#include <link.h>

namespace seep {

// Turns the module's macros on or off, if it has any. The caller holds the loader's
// list lock.
void SwitchPoolMacros(const dl_phdr_info& module, bool is_on);

}  // namespace seep
