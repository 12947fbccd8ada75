// Reads the JFR files of the JDK's Flight Recorder, of async-profiler, and of seep.
#pragma once

#include <string_view>

#include "report/model/profile.h"
#include "report/read/input_file.h"

namespace seep {

bool LooksLikeJfr(std::string_view start);

// Throws Error.
Profile ReadJfr(InputFile& file);

}  // namespace seep
