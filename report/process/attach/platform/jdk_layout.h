// Tells the release of a JDK from the path of its JVM.
#pragma once

#include <string_view>

namespace seep {

// Returns whether the path is that of the libjvm.so of JDK 8, which was the last release to keep it
// in a folder named for the CPU.
bool IsJvmOfJdk8(std::string_view path);

}  // namespace seep
