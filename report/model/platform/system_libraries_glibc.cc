#include <array>

#include "report/model/platform/system_libraries.h"
#include "report/model/prefixes.h"

namespace seep {

bool IsLibcFile(std::string_view name) {
  return StartsWithAny(name,
                       std::array{"libc.so", "libc-2.", "libpthread", "libdl.so", "libdl-2."});
}

bool IsLoaderFile(std::string_view name) {
  return StartsWithAny(name, std::array{"ld-linux", "ld-2."});
}

}  // namespace seep
