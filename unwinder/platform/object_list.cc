#include "unwinder/platform/object_list.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <optional>

#include "interpose/base/dynamic_section.h"
#include "interpose/base/fork_gate.h"
#include "interpose/base/hash.h"
#include "interpose/base/lock.h"
#include "interpose/base/platform/libc.h"
#include "interpose/base/system.h"
#include "interpose/platform/cpu.h"

namespace seep::object_list {
namespace {

constexpr uint64_t kForkTimeout = 20 * kMillisecond;

using Segments = std::span<const ElfW(Phdr)>;

struct Entry {
  LoadedObject object;
  const link_map* map = nullptr;
  const ElfW(Dyn) * dynamic = nullptr;
  const ElfW(Phdr) * segments = nullptr;
  uint32_t segment_count = 0;
  uint32_t layout = 0;
  bool may_unload = false;

  bool Contains(uintptr_t address) const { return address >= object.start && address < object.end; }
};

constinit const r_debug* loader = nullptr;

// One thread at a time writes the copy, and `version` is odd meanwhile.
constinit std::atomic<uint32_t> version{0};
constinit std::array<Entry, 2048> entries{};
constinit size_t count = 0;

uint32_t LayoutOf(Segments segments) {
  uint64_t hash = 0;
  for (const ElfW(Phdr) & segment : segments) {
    hash = Mix(Mix(hash, segment.p_vaddr), segment.p_memsz);
  }
  return static_cast<uint32_t>(hash);
}

Entry Describe(const dl_phdr_info& module, const link_map* map) {
  const Segments segments(module.dlpi_phdr, module.dlpi_phnum);
  LoadedObject object{.name = module.dlpi_name, .start = UINTPTR_MAX, .bias = module.dlpi_addr};
  // The kernel maps the program and the loader, and leaves the gap after their code free for
  // others.
  const bool has_gap = map == loader->r_map || object.bias == AuxiliaryValue(AT_BASE);
  for (const ElfW(Phdr) & segment : segments) {
    const uintptr_t start = object.bias + segment.p_vaddr;
    if (segment.p_type == PT_GNU_EH_FRAME) object.unwind_index = start;
    if (segment.p_type != PT_LOAD) continue;
    object.start = std::min(object.start, PageOf(start));
    if (has_gap && (segment.p_flags & PF_X) == 0) continue;
    object.end = std::max<uintptr_t>(object.end, start + segment.p_memsz);
  }
  return {object, map, map->l_ld, segments.data(), module.dlpi_phnum, LayoutOf(segments)};
}

bool CanRead(const link_map* map) {
  const auto start = reinterpret_cast<uintptr_t>(map);
  const uintptr_t end = start + sizeof(link_map) - 1;
  return start % alignof(link_map) == 0 && IsReadable(start) &&
         (PageOf(end) == PageOf(start) || IsReadable(end));
}

// The entry's link_map may have been freed, and may since serve another object.
bool IsUnchanged(const Entry& entry) {
  if (!entry.may_unload) return true;
  return CanRead(entry.map) && entry.map->l_addr == entry.object.bias &&
         entry.map->l_ld == entry.dynamic && entry.map->l_name == entry.object.name;
}

bool IsStillLoaded(const Entry& entry) {
  if (!entry.may_unload) return true;
  if (!IsUnchanged(entry)) return false;
  const link_map* previous = entry.map->l_prev;
  return CanRead(previous) && previous->l_next == entry.map &&
         LayoutOf({entry.segments, entry.segment_count}) == entry.layout;
}

// Every link counts: the last object may be back, looking just as it did, behind a new one.
bool IsWholeList(std::span<const Entry> known) {
  const link_map* map = loader->r_map;
  for (const Entry& each : known) {
    const Entry entry = each;
    if (map == nullptr || map != entry.map || !IsUnchanged(entry)) return false;
    map = map->l_next;
  }
  return map == nullptr;
}

// Returns whether an object holds the address, or nothing if the copy is too old to tell.
std::optional<bool> FindInCopy(uintptr_t address, LoadedObject& found) {
  const uint32_t before = version.load(std::memory_order_acquire);
  const auto is_current = [before] {
    std::atomic_thread_fence(std::memory_order_acquire);
    return before % 2 == 0 && version.load(std::memory_order_relaxed) == before;
  };
  const std::span<const Entry> known(entries.data(), count);
  const auto match =
      std::ranges::find_if(known, [address](const Entry& each) { return each.Contains(address); });
  if (match == known.end()) {
    return IsWholeList(known) && is_current() ? std::optional(false) : std::nullopt;
  }
  const Entry entry = *match;
  if (!is_current() || !IsStillLoaded(entry)) return std::nullopt;
  found = entry.object;
  return true;
}

bool FindAndCopy(uintptr_t address, LoadedObject& found) {
  const uintptr_t loader_start = AuxiliaryValue(AT_BASE);
  const link_map* map = nullptr;
  bool is_found = false;
  bool may_unload = loader_start == 0;  // what is listed up to the loader came with the program
  bool writes = false;
  ForEachModule([&](const dl_phdr_info& module) {
    if (map == nullptr) {
      writes = version.fetch_or(1) % 2 == 0;
      std::atomic_thread_fence(std::memory_order_release);
      if (writes) count = 0;
      map = loader->r_map;
    }
    Entry entry = Describe(module, map);
    entry.may_unload = may_unload && map != loader->r_map && !IsMusl();
    if (entry.Contains(address)) found = entry.object;
    is_found |= entry.Contains(address);
    if (writes && count < entries.size()) entries[count++] = entry;
    may_unload |= entry.Contains(loader_start);
    map = map->l_next;
    return map == nullptr;
  });
  if (writes) ++version;
  return is_found;
}

}  // namespace

void Start() {
  loader =
      IsMusl() ? MuslDebugList() : static_cast<const r_debug*>(FindForeignDefinition("_r_debug"));
  LoadedObject none;
  FindAndCopy(0, none);
}

bool Find(uintptr_t address, LoadedObject& found) {
  if (const std::optional<bool> answer = FindInCopy(address, found)) return *answer;
  if (NonBlockingScope::ForbidsWaiting()) return false;
  const fork_gate::Guard no_fork(kForkTimeout);
  return no_fork && FindAndCopy(address, found);
}

}  // namespace seep::object_list
