// Reads the text that Google's heap sampler for Java writes, which begins with "--- heapz 1 ---".
#pragma once

#include <string_view>

#include "report/model/profile.h"
#include "report/read/input_file.h"

namespace seep {

bool LooksLikeJavaHeapProfile(std::string_view start);

// Throws Error, which names the line.
Profile ReadJavaHeapProfile(InputFile& file);

}  // namespace seep
