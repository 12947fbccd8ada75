#include "report/cli/executable.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <gelf.h>
#include <sys/stat.h>
#include <sys/xattr.h>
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

enum class Linking { kNotElf, kForeign, kStatic, kDynamic };

Linking LinkingOf(Elf* elf) {
  GElf_Ehdr header;
  if (gelf_getehdr(elf, &header) == nullptr) return Linking::kNotElf;
  if (gelf_getclass(elf) != ELFCLASS64) return Linking::kForeign;
  for (int index = 0; index < header.e_phnum; ++index) {
    GElf_Phdr segment;
    if (gelf_getphdr(elf, index, &segment) != nullptr && segment.p_type == PT_INTERP) {
      return Linking::kDynamic;
    }
  }
  return Linking::kStatic;
}

Linking LinkingOf(const fs::path& path) {
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0) return Linking::kNotElf;
  elf_version(EV_CURRENT);
  Elf* elf = elf_begin(file, ELF_C_READ, nullptr);
  const Linking linking = LinkingOf(elf);
  elf_end(elf);
  close(file);
  return linking;
}

bool GainsPrivileges(const fs::path& path) {
  struct stat file {};
  if (stat(path.c_str(), &file) != 0) return false;
  return ((file.st_mode & S_ISUID) != 0 && file.st_uid != getuid()) ||
         ((file.st_mode & S_ISGID) != 0 && file.st_gid != getgid()) ||
         (getuid() != 0 && getxattr(path.c_str(), "security.capability", nullptr, 0) > 0);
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

std::optional<std::string> WhyNotPreloadable(const fs::path& path) {
  const Linking linking = LinkingOf(path);
  const bool is_loader = path.filename().string().starts_with("ld-");
  if (linking == Linking::kForeign) {
    return fmt::format("{} is a 32-bit program, and seep works on 64-bit ones.", path.string());
  }
  if (linking == Linking::kStatic && !is_loader) {
    return fmt::format(
        "{} is statically linked, so no library can be loaded into it. Link it dynamically.",
        path.string());
  }
  if (linking == Linking::kDynamic && GainsPrivileges(path)) {
    return fmt::format(
        "{} is setuid or setgid, or has capabilities, so the loader ignores LD_PRELOAD. Run it as "
        "its "
        "owner, or run a copy without those bits.",
        path.string());
  }
  return std::nullopt;
}

}  // namespace seep
