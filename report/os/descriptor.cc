#include "report/os/descriptor.h"

#include <cerrno>
#include <cstring>

#include "report/model/error.h"

namespace seep {

void WriteFully(const Descriptor& file, const std::string& path, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = write(file.get(), bytes.data(), bytes.size());
    if (count < 0) throw Error("cannot write to {}: {}", path, std::strerror(errno));
    bytes.remove_prefix(count);
  }
}

}  // namespace seep
