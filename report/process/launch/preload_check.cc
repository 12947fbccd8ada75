#include "report/process/launch/preload_check.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <gelf.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

namespace seep {
namespace {

namespace fs = std::filesystem;

enum class Linking { kNotElf, kForeign, kStatic, kDynamic };

Linking LinkingOf(Elf* elf) {
  GElf_Ehdr header;
  if (gelf_getehdr(elf, &header) == nullptr) return Linking::kNotElf;
  if (gelf_getclass(elf) != ELFCLASS64) return Linking::kForeign;
  for (int index = 0; index < header.e_phnum; ++index) {
    GElf_Phdr segment;
    if (gelf_getphdr(elf, index, &segment) != nullptr && segment.p_type == PT_INTERP)
      return Linking::kDynamic;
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
        "its owner, or run a copy without those bits.",
        path.string());
  }
  return std::nullopt;
}

}  // namespace seep
