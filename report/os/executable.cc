#include "report/os/executable.h"

#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <sstream>

namespace seep {
namespace {

namespace fs = std::filesystem;

int CheckExecutable(const fs::path& path) {
  if (access(path.c_str(), X_OK) != 0) return errno;
  return fs::is_directory(path) ? EISDIR : 0;
}

}  // namespace

Executable FindExecutable(const std::string& name) {
  if (name.find('/') != std::string::npos) return {name, CheckExecutable(name)};
  const char* variable = std::getenv("PATH");
  std::istringstream folders(variable != nullptr ? variable : "/bin:/usr/bin");
  Executable best{name, ENOENT};
  for (std::string folder; !name.empty() && std::getline(folders, folder, ':');) {
    const fs::path path = fs::path(folder.empty() ? "." : folder) / name;
    const int error = CheckExecutable(path);
    if (error == 0) return {path};
    std::error_code hidden;
    if (error == EACCES && fs::exists(path, hidden)) best = {path, error};
  }
  return best;
}

}  // namespace seep
