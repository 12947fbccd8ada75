#include "unwinder/platform/loader.h"

#include <array>
#include <atomic>
#include <cstring>

#include "interpose/base/dynamic_section.h"
#include "interpose/base/platform/libc.h"
#include "interpose/base/system.h"
#include "interpose/format/frame.h"
#include "interpose/platform/cpu.h"
#include "unwinder/platform/object_list.h"

namespace seep {
namespace {

// struct dl_find_object, which older headers lack.
struct FoundObject {
  uint64_t flags;
  uintptr_t map_start;
  uintptr_t map_end;
  const link_map* map;
  uintptr_t eh_frame;
  std::array<uint64_t, 7> reserved;
};

using FindObject = int (*)(uintptr_t address, FoundObject* result);
constinit FindObject find_object = nullptr;
constinit std::atomic<bool> is_chosen{false};

}  // namespace

void ChooseLoaderLookup() {
  const auto candidate = reinterpret_cast<FindObject>(FindForeignDefinition("_dl_find_object"));
  // A layer of compatibility may define it only as a stub.
  FoundObject itself;
  if (candidate != nullptr && candidate(reinterpret_cast<uintptr_t>(candidate), &itself) == 0)
    find_object = candidate;
  if (find_object == nullptr) object_list::Start();
  is_chosen.store(true, std::memory_order_release);
}

bool FindLoadedObject(uintptr_t address, LoadedObject& found) {
  if (!is_chosen.load(std::memory_order_acquire)) ChooseLoaderLookup();
  if (find_object == nullptr) return object_list::Find(address, found);
  FoundObject object;
  if (find_object(address, &object) != 0) return false;
  found = {object.map->l_name, object.map_start, object.map_end, object.map->l_addr,
           object.eh_frame};
  return true;
}

bool IsInEntryPoint(uintptr_t address) {
  return address - AuxiliaryValue(AT_ENTRY) < format::kEntryPointBytes;
}

std::span<const ElfW(Phdr)> SegmentsOf(const LoadedObject& object) {
  if (object.name[0] == '\0') {
    return {reinterpret_cast<const ElfW(Phdr)*>(AuxiliaryValue(AT_PHDR)), AuxiliaryValue(AT_PHNUM)};
  }
  // For an object with gaps, glibc may report the start of a later segment.
  for (const uintptr_t start : {object.start, object.bias}) {
    if (!IsReadable(start)) continue;
    const auto* header = reinterpret_cast<const ElfW(Ehdr)*>(start);
    if (std::memcmp(header->e_ident, ELFMAG, SELFMAG) == 0 &&
        header->e_phoff + header->e_phnum * sizeof(ElfW(Phdr)) <= kSmallestPageBytes) {
      return {reinterpret_cast<const ElfW(Phdr)*>(start + header->e_phoff), header->e_phnum};
    }
  }
  return {};
}

}  // namespace seep
