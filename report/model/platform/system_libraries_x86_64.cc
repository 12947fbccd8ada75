#include <algorithm>
#include <array>

#include "report/model/platform/system_libraries.h"

namespace seep {

bool IsSystemLibraryFolder(std::string_view folder) {
  constexpr auto kFolders = std::to_array<std::string_view>(
      {"/lib", "/lib64", "/usr/lib", "/usr/lib64", "/lib/x86_64-linux-gnu",
       "/usr/lib/x86_64-linux-gnu", "/usr/lib/x86_64-linux-gnu/jni", "/usr/lib/jni"});
  return std::ranges::count(kFolders, folder) > 0;
}

}  // namespace seep
