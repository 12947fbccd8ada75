#include "report/process/attach/platform/jdk_layout.h"

namespace seep {

bool IsJvmOfJdk8(std::string_view path) {
  return path.find("/lib/amd64/server/libjvm.so") != std::string_view::npos;
}

}  // namespace seep
