// Reads the binary files that gperftools' CPU profiler writes.
#pragma once

#include <string_view>

#include "report/model/profile.h"
#include "report/read/input_file.h"

namespace seep {

bool LooksLikeCpuProfile(std::string_view start);

// Throws Error.
Profile ReadCpuProfile(InputFile& file);

}  // namespace seep
