// Whether the process has gperftools itself, which seep then leaves to do its job. These call the
// loader.
#pragma once

#include <string_view>

namespace seep::gperftools {

// Returns the real library's function. It is null if no other module exports it, or if there was no
// real library at the first call.
void* FindReal(std::string_view function);

// These also notice a library that is linked into the program, and exports nothing.
bool HasRealCpuProfiler();
bool HasRealHeapProfiler();

}  // namespace seep::gperftools
