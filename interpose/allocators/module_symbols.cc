#include "interpose/allocators/module_symbols.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>

#include "interpose/base/arena.h"
#include "interpose/base/hash.h"
#include "interpose/base/symbol_sections.h"
#include "interpose/base/system.h"
#include "unwinder/modules.h"

namespace seep {
namespace {

constexpr size_t kLongestName = 64;

// Most of a large program's names are mangled, and of those only the operators' matter.
bool MayMatter(std::string_view name) {
  return !name.starts_with("_Z") || name.starts_with("_Zn") || name.starts_with("_Zd");
}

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

ModuleSymbols::ModuleSymbols(const dl_phdr_info& module)
    : exports_(module), bias_(module.dlpi_addr) {
  if (module.dlpi_name[0] == '\0') ReadProgram(module);
}

ModuleSymbols::~ModuleSymbols() {
  if (entries_ != nullptr) arena::UnmapSparse(entries_, mapped_bytes_);
}

// The places of a debug file are those that GDB searches.
void ModuleSymbols::ReadProgram(const dl_phdr_info& program) {
  PlacedModule placed;
  if (!modules::Find(reinterpret_cast<uintptr_t>(program.dlpi_phdr), placed)) return;
  const Module& module = modules::Get(placed.id);
  const auto read = [&](const Path& path, bool needs_full_table = true) {
    return ReadFile(path.c_str(), module.build_id, needs_full_table);
  };
  const Path own("/proc/self/exe");
  const std::string_view folder = First(module.path, module.path.rfind('/') + 1);
  const bool is_read =
      read(own) ||
      (!module.build_id.empty() &&
       (read(PathByBuildId(module.build_id)) || read(Path(module.path).Append(".debug")) ||
        read(Path(folder).Append(".debug/").Append(BaseName(module.path)).Append(".debug"))));
  if (!is_read) read(own, false);
}

bool ModuleSymbols::ReadFile(const char* path, std::string_view build_id, bool needs_full_table) {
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

  Index({reinterpret_cast<const ElfW(Sym)*>(start + sections->symbols.sh_offset),
         sections->symbols.sh_size / sizeof(ElfW(Sym))},
        {reinterpret_cast<const char*>(start + sections->strings.sh_offset),
         sections->strings.sh_size});
  Syscall(SYS_munmap, start, size);
  return true;
}

void ModuleSymbols::Index(std::span<const ElfW(Sym)> symbols, std::string_view strings) {
  mapped_bytes_ = symbols.size() * sizeof(Entry);
  entries_ = static_cast<Entry*>(arena::MapSparse(mapped_bytes_));
  if (entries_ == nullptr) return;
  for (const ElfW(Sym) & symbol : symbols) {
    const int type = ELF64_ST_TYPE(symbol.st_info);
    if (symbol.st_shndx == SHN_UNDEF || (type != STT_FUNC && type != STT_OBJECT)) continue;
    std::string_view name = First(From(strings, symbol.st_name), kLongestName);
    if (!MayMatter(name)) continue;
    name = First(name, name.find('\0'));
    entries_[count_++] = {MixBytes(0, name), bias_ + symbol.st_value};

    // This variable is public, so it has the functions' prefix, and every build keeps it.
    constexpr std::string_view kMark = "malloc_message";
    if (type == STT_OBJECT && name.ends_with(kMark))
      jemalloc_prefix_.Clear().Append(First(name, name.size() - kMark.size()));
  }
}

uintptr_t ModuleSymbols::Find(std::string_view prefix, std::string_view name) const {
  const auto whole = FixedString<2 * kLongestName>(prefix).Append(name);
  if (void* exported = exports_.FindDefinition(whole.view()))
    return reinterpret_cast<uintptr_t>(exported);
  // Global symbols come last in a table, and outrank a local one of the same name.
  const uint64_t hash = MixBytes(0, whole.view());
  for (size_t index = count_; index-- > 0;) {
    if (entries_[index].hash == hash) return entries_[index].address;
  }
  return 0;
}

}  // namespace seep
