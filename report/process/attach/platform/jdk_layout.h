// Tells the release of a JDK from the path of its JVM.
#pragma once

#include <string_view>

namespace seep {

// Returns whether the path is that of the libjvm.so of JDK 8, which was the last release to keep it
// in a folder named for the CPU.
inline bool IsJvmOfJdk8(std::string_view path) {
  return path.find("/lib/amd64/server/libjvm.so") != std::string_view::npos ||
         path.find("/lib/aarch64/server/libjvm.so") != std::string_view::npos;
}

}  // namespace seep
