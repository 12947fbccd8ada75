#include "interpose/allocators/symbol_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <array>

#include "interpose/base/fixed_string.h"
#include "interpose/base/symbol_sections.h"
#include "interpose/base/system.h"
#include "unwinder/modules.h"

namespace seep {
namespace {

Path PathByBuildId(std::string_view build_id) {
  Path path("/usr/lib/debug/.build-id/");
  for (size_t at = 0; at < build_id.size(); ++at) {
    const auto byte = static_cast<uint8_t>(build_id[at]);
    path.Append("0123456789abcdef"[byte / 16]).Append("0123456789abcdef"[byte % 16]);
    if (at == 0) path.Append('/');
  }
  return path.Append(".debug");
}

}  // namespace

// The places of a debug file are those that GDB searches.
SymbolFile::SymbolFile(const dl_phdr_info& loaded) {
  PlacedModule placed;
  if (!modules::Find(reinterpret_cast<uintptr_t>(loaded.dlpi_phdr), placed)) return;
  const Module& module = modules::Get(placed.id);
  const auto read = [&](const Path& path, bool needs_full_table = true) {
    return Map(path.c_str(), module.build_id, needs_full_table);
  };
  const Path own(loaded.dlpi_name[0] == '\0' ? "/proc/self/exe" : module.path);
  const std::string_view folder = First(module.path, module.path.rfind('/') + 1);
  const bool is_read =
      read(own) ||
      (!module.build_id.empty() &&
       (read(PathByBuildId(module.build_id)) || read(Path(module.path).Append(".debug")) ||
        read(Path(folder).Append(".debug/").Append(BaseName(module.path)).Append(".debug"))));
  if (!is_read) read(own, false);
}

bool SymbolFile::Map(const char* path, std::string_view build_id, bool needs_full_table) {
  const int file = OpenFile(path, O_RDONLY | O_NONBLOCK);
  if (file < 0) return false;
  std::array<char, kElfHeadBytes> head{};
  struct stat status {};
  const bool is_right = Syscall(SYS_fstat, file, &status) == 0 && S_ISREG(status.st_mode) &&
                        ReadStart(file, head).find(build_id) != std::string_view::npos;
  const auto size = static_cast<uint64_t>(status.st_size);
  const auto fits = [size](const Elf64_Shdr& section) {
    return section.sh_offset <= size && section.sh_size <= size - section.sh_offset;
  };
  const std::optional<SymbolSections> sections = is_right ? FindSymbolSections(file) : std::nullopt;
  const bool is_usable = sections && fits(sections->symbols) && fits(sections->strings) &&
                         (sections->symbols.sh_type == SHT_SYMTAB || !needs_full_table);
  const long start =
      is_usable ? Syscall(SYS_mmap, nullptr, size, PROT_READ, MAP_PRIVATE, file, 0) : 0;
  CloseFile(file);
  if (start <= 0) return false;

  start_ = start;
  size_ = size;
  symbols_ = {reinterpret_cast<const ElfW(Sym)*>(start + sections->symbols.sh_offset),
              sections->symbols.sh_size / sizeof(ElfW(Sym))};
  strings_ = {reinterpret_cast<const char*>(start + sections->strings.sh_offset),
              sections->strings.sh_size};
  return true;
}

SymbolFile::~SymbolFile() {
  if (start_ != 0) Syscall(SYS_munmap, start_, size_);
}

}  // namespace seep
