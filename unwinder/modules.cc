#include "unwinder/modules.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <cstring>

#include "interpose/base/append_only.h"
#include "interpose/base/dynamic_section.h"
#include "interpose/base/fixed_string.h"
#include "interpose/base/hash.h"
#include "interpose/base/lock.h"
#include "interpose/base/platform/libc.h"
#include "interpose/base/system.h"
#include "interpose/platform/cpu.h"
#include "unwinder/platform/loader.h"
#include "unwinder/unindexed_tables.h"

namespace seep::modules {
namespace {

constinit Lock lock;
constinit StableArray<Module, 1 << 16, arena::Priority::kLasting> table;
constinit StringPool<arena::Priority::kLasting> strings;
constinit Path scratch_path;  // under the lock

// The module last seen at a start address. It is only a hint, and Matches() decides.
constinit std::array<std::atomic<uint32_t>, 2048> hints{};

std::string_view BytesAt(uintptr_t address, size_t size) {
  return {reinterpret_cast<const char*>(address), size};
}

bool Matches(const Module& module, const LoadedObject& object) {
  if (module.unwind_index_address + object.bias != object.unwind_index &&
      object.unwind_index != 0) {
    return false;
  }
  if (std::strcmp(module.loader_name.data(), object.name) != 0) return false;
  const uintptr_t build_id = object.bias + module.build_id_address;
  // The same name may by now be a file with another layout. Its first page is always mapped.
  const bool surely_mapped =
      object.name[0] == '\0' || build_id - object.start < kSmallestPageBytes / 2;
  return module.build_id.empty() || ((surely_mapped || IsReadable(build_id)) &&
                                     BytesAt(build_id, module.build_id.size()) == module.build_id);
}

std::string_view FindBuildId(const LoadedObject& object) {
  for (const ElfW(Phdr) & segment : SegmentsOf(object)) {
    if (segment.p_type != PT_NOTE) continue;
    const auto padded = [&](uintptr_t address) {
      const uintptr_t alignment = segment.p_align == 8 ? 8 : 4;
      return (address + alignment - 1) & ~(alignment - 1);
    };
    uintptr_t at = object.bias + segment.p_vaddr;
    const uintptr_t end = at + segment.p_filesz;
    if (!IsReadable(at) || !IsReadable(end - 1)) continue;
    while (at + sizeof(ElfW(Nhdr)) <= end) {
      const auto note = Load<ElfW(Nhdr)>(at);
      const uintptr_t content = padded(at + sizeof note + note.n_namesz);
      if (content + note.n_descsz > end) break;
      if (note.n_type == NT_GNU_BUILD_ID &&
          BytesAt(at + sizeof note, note.n_namesz) ==
              std::string_view(ELF_NOTE_GNU, sizeof ELF_NOTE_GNU)) {
        return BytesAt(content, note.n_descsz);
      }
      at = padded(content + note.n_descsz);
    }
  }
  return {};
}

Module::Code FindCode(const LoadedObject& object) {
  for (const ElfW(Phdr) & segment : SegmentsOf(object)) {
    if (segment.p_type != PT_LOAD || (segment.p_flags & PF_X) == 0) continue;
    return {PageOf(segment.p_vaddr), PageAtOrAfter(segment.p_vaddr + segment.p_memsz),
            PageOf(segment.p_offset)};
  }
  return {};
}

const Path& AbsolutePath(std::string_view name) {
  static constinit std::array<char, 4096> buffer{};
  scratch_path.Clear();
  if (name.empty() && AuxiliaryValue(AT_BASE) != 0) {
    const long length =
        Syscall(SYS_readlinkat, AT_FDCWD, "/proc/self/exe", buffer.data(), buffer.size());
    if (length > 0) return scratch_path.Append({buffer.data(), static_cast<size_t>(length)});
  }
  // Without /proc, or started as "ld.so program", where /proc/self/exe is the loader.
  if (name.empty()) name = program_invocation_name;
  const bool is_vdso = name.starts_with("linux-vdso");
  if (!name.starts_with('/') && !is_vdso && !WorkingFolder(buffer).empty()) {
    scratch_path.Append(buffer.data()).Append('/');
  }
  return scratch_path.Append(name);
}

// Returns 0 if there is no room.
[[gnu::noinline]] uint32_t Register(const LoadedObject& object) {
  const LockGuard guard(lock);
  if (!guard) return 0;
  for (uint32_t index = table.size(); index-- > 0;) {
    if (Matches(table[index], object)) return index + 1;
  }

  const std::string_view build_id = FindBuildId(object);
  const auto name_copy = strings.Copy(object.name);
  const auto path_copy = strings.Copy(AbsolutePath(object.name).view());
  const auto build_id_copy = strings.Copy(build_id);
  if (!name_copy || !path_copy || !build_id_copy) return 0;
  struct stat file {};
  Syscall(SYS_newfstatat, AT_FDCWD, path_copy->data(), &file, 0);
  const bool added = table.Append({
      .loader_name = *name_copy,
      .path = *path_copy,
      .build_id = *build_id_copy,
      .build_id_address = reinterpret_cast<uintptr_t>(build_id.data()) - object.bias,
      .unwind_index_address = object.unwind_index - object.bias,
      .built_index = object.unwind_index == 0 ? BuildUnwindIndex(object) : UnwindIndex{},
      .file_size = static_cast<uint64_t>(file.st_size),
      .file_modified_seconds = static_cast<uint64_t>(file.st_mtime),
      .code = FindCode(object),
      .first_bias = object.bias,
  });
  return added ? table.size() : 0;
}

}  // namespace

void Start() {
  ChooseLoaderLookup();
  // A relative name means something only in the directory where it was loaded.
  ForEachModule([](const dl_phdr_info& module) {
    if (module.dlpi_name[0] == '/') return false;
    PlacedModule ignored;
    Find(reinterpret_cast<uintptr_t>(module.dlpi_phdr), ignored);
    return false;
  });
}

void ResetAfterFork() { lock.ResetAfterFork(); }

bool Find(uintptr_t address, PlacedModule& found) {
  LoadedObject object;
  if (!FindLoadedObject(address, object)) return false;
  std::atomic<uint32_t>& hint = hints[Mix(0, object.start) % hints.size()];
  uint32_t id = hint.load(std::memory_order_acquire);
  if (id == 0 || !Matches(Get(id), object)) {
    id = Register(object);
    if (id == 0) return false;
    hint.store(id, std::memory_order_release);
  }
  found = {id, object.start, object.end, object.bias, object.unwind_index};
  return true;
}

Path PathBesideOwn(std::string_view name) {
  Path path;
  if (PlacedModule own; Find(reinterpret_cast<uintptr_t>(&PathBesideOwn), own)) {
    const std::string_view own_path = Get(own.id).path;
    path.Append(First(own_path, own_path.rfind('/') + 1)).Append(name);
  }
  return path;
}

uint32_t Count() { return table.size(); }

const Module& Get(uint32_t id) { return table[id - 1]; }

}  // namespace seep::modules
