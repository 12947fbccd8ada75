#include "interpose/sources/census/allocator_statistics.h"

#include <cstring>

#include "interpose/base/dynamic_section.h"
#include "interpose/base/fork_gate.h"
#include "interpose/base/platform/libc.h"

namespace seep {

void AllocatorStatistics::Find(const AllocatorInfo& info) {
  ForEachModule([&](const dl_phdr_info& module) {
    if (!ModuleContains(module, info.malloc)) return false;
    const DynamicSection section(module);
    is_libc_ = IsLibc(section);
    if (is_libc_) libc_heap_.Find(section);
    counters_.Find([&section](std::string_view name) { return section.FindDefinition(name); });
    return true;
  });
  if (!info.linked.counters.HasAny()) return;
  counters_ = info.linked.counters;
  counts_other_heap_ = !info.linked.is_malloc;
}

std::optional<HeapSize> AllocatorStatistics::AskJemalloc() const {
  const auto read = [this](const char* name, uint64_t& bytes) {
    size_t length = sizeof bytes;
    return counters_.mallctl(name, &bytes, &length, nullptr, 0) == 0;
  };
  uint64_t refresh = 1;
  HeapSize answer;
  const bool answered =
      counters_.mallctl("epoch", nullptr, nullptr, &refresh, sizeof refresh) == 0 &&
      read("stats.allocated", answer.in_use) && read("stats.resident", answer.held);
  return answered ? std::optional(answer) : std::nullopt;
}

std::optional<HeapSize> AllocatorStatistics::AskTcmalloc() const {
  const auto read = [this](const char* name, uint64_t& bytes) {
    return counters_.tcmalloc_property != nullptr
               ? counters_.tcmalloc_property(name, &bytes) != 0
               : counters_.google_tcmalloc_property(name, std::strlen(name), &bytes);
  };
  HeapSize answer;
  if (!read("generic.current_allocated_bytes", answer.in_use)) return {};
  // Old releases have neither.
  if (!read("generic.total_physical_bytes", answer.held))
    read("generic.physical_memory_used", answer.held);
  return answer;
}

std::optional<HeapSize> AllocatorStatistics::Ask(bool may_walk_free_lists) {
  const fork_gate::Guard no_fork;
  if (!no_fork) return std::nullopt;
  if (counters_.mallctl != nullptr) return AskJemalloc();
  if (counters_.HasTcmalloc()) return AskTcmalloc();
  return may_walk_free_lists ? libc_heap_.Ask() : std::nullopt;
}

}  // namespace seep
