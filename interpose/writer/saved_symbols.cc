#include "interpose/writer/saved_symbols.h"

#include <elf.h>
#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstring>
#include <memory>
#include <optional>
#include <span>

#include "interpose/base/fixed_string.h"
#include "interpose/base/symbol_sections.h"
#include "interpose/base/system.h"

namespace seep {
namespace {

constexpr size_t kMaxBytes = 16 << 20;

int64_t ChangedNanos(const struct stat& file) {
  return file.st_ctim.tv_sec * static_cast<int64_t>(kSecond) + file.st_ctim.tv_nsec;
}

bool MayNotLast(std::string_view path, const struct stat& file, uint64_t start_unix_nanos) {
  for (const char* folder : {"/tmp/", "/var/tmp/", "/dev/shm/", "/proc/"}) {
    if (path.starts_with(folder)) return true;
  }
  return static_cast<uint64_t>(ChangedNanos(file)) + kSecond >= start_unix_nanos;
}

}  // namespace

void SavedSymbols::Save(std::string_view name, int descriptor, const struct stat& file) {
  const std::optional<SymbolSections> sections = FindSymbolSections(descriptor);
  if (!sections || std::max(sections->symbols.sh_size, sections->strings.sh_size) >= kMaxBytes)
    return;
  const size_t symbol_bytes = sections->symbols.sh_size;
  const size_t string_bytes = sections->strings.sh_size;
  const size_t bytes = symbol_bytes + string_bytes + 1 + kElfHeadBytes + name.size();
  if (bytes_saved_ + bytes > kMaxBytes) return;
  auto* symbols = static_cast<char*>(arena::Map(bytes, arena::Priority::kNames));
  if (symbols == nullptr) return;
  char* strings = symbols + symbol_bytes;
  char* head = strings + string_bytes + 1;
  char* name_copy = head + kElfHeadBytes;
  std::ranges::copy(name, name_copy);
  const bool saved = ReadAt(descriptor, symbols, symbol_bytes, sections->symbols.sh_offset) &&
                     ReadAt(descriptor, strings, string_bytes, sections->strings.sh_offset) &&
                     libraries_.Append({{name_copy, name.size()},
                                        file.st_ino,
                                        ChangedNanos(file),
                                        ReadStart(descriptor, {head, kElfHeadBytes}),
                                        {reinterpret_cast<const Elf64_Sym*>(symbols),
                                         symbol_bytes / sizeof(Elf64_Sym)},
                                        {strings, string_bytes}});
  if (saved) {
    bytes_saved_ += bytes;
  } else {
    arena::Unmap(symbols, bytes);
  }
}

// Without a build id, a name must have stood for only one file.
const SavedSymbols::Library* SavedSymbols::LibraryOf(const Module& module) const {
  const Library* found = nullptr;
  for (uint32_t index = 0; index < libraries_.size(); ++index) {
    const Library& library = libraries_[index];
    if (library.name != module.loader_name) continue;
    if (module.build_id.empty() && found != nullptr) return nullptr;
    if (library.head.find(module.build_id) != std::string_view::npos) found = &library;
  }
  return found;
}

void SavedSymbols::Consider(const char* path) {
  struct stat file {};
  if (process_.pid == 0 || path == nullptr || std::strchr(path, '/') == nullptr ||
      Syscall(SYS_newfstatat, AT_FDCWD, path, &file, 0) != 0 || !S_ISREG(file.st_mode) ||
      !MayNotLast(path, file, process_.start_unix_nanos)) {
    return;
  }
  // The lock is not waited for long, since its holder may be waiting for a disk.
  for (int tries = 0; !lock_.TryAcquire(); ++tries) {
    if (tries == 1000) return;
    Syscall(SYS_sched_yield);
  }
  bool known = false;
  for (uint32_t index = 0; index < libraries_.size(); ++index) {
    const Library& library = libraries_[index];
    known |= library.name == path && library.inode == file.st_ino &&
             library.changed_nanos == ChangedNanos(file);
  }
  if (!known) {
    const int descriptor = OpenFile(path, O_RDONLY | O_NONBLOCK);
    Save(path, descriptor, file);
    CloseFile(descriptor);
  }
  lock_.Release();
}

std::string_view SavedSymbols::Find(const Module& module, uint64_t address) const {
  const Library* library = LibraryOf(module);
  if (library == nullptr) return {};
  for (const Elf64_Sym& symbol : library->symbols) {
    if (ELF64_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_shndx != SHN_UNDEF &&
        address - symbol.st_value < symbol.st_size && symbol.st_name < library->strings.size()) {
      return &library->strings[symbol.st_name];
    }
  }
  return {};
}

}  // namespace seep
