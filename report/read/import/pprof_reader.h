// Reads a pprof file about memory.
#pragma once

#include "report/model/profile.h"
#include "report/read/input_file.h"

namespace seep {

// Throws Error if it is no pprof file, is damaged, or is not about memory.
Profile ReadPprof(InputFile& file);

}  // namespace seep
