#include "report/model/platform/system_libraries.h"

#include <algorithm>
#include <array>

#include "report/model/prefixes.h"

namespace seep {

// musl is its own loader.
bool IsLibcFile(std::string_view name) {
  return StartsWithAny(name, std::array{"libc.so", "libc-2.", "libpthread", "libdl.so", "libdl-2.",
                                        "ld-musl", "libc.musl"});
}

bool IsLoaderFile(std::string_view name) {
  return StartsWithAny(name, std::array{"ld-linux", "ld-2."});
}

bool IsSystemLibraryFolder(std::string_view folder) {
  constexpr auto kFolders = std::to_array<std::string_view>(
      {"/lib", "/lib64", "/lib/x86_64-linux-gnu", "/lib/aarch64-linux-gnu",
       "/lib/x86_64-linux-musl", "/lib/aarch64-linux-musl"});
  if (folder.starts_with("/usr/")) folder.remove_prefix(4);
  if (folder.ends_with("/jni")) folder.remove_suffix(4);
  return std::ranges::count(kFolders, folder) > 0;
}

}  // namespace seep
