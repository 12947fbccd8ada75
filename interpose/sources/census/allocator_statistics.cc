#include "interpose/sources/census/allocator_statistics.h"

#include "interpose/base/dynamic_section.h"
#include "interpose/base/fork_gate.h"
#include "interpose/base/platform/libc.h"

namespace seep {

void AllocatorStatistics::Find(const void* malloc) {
  ForEachModule([&](const dl_phdr_info& module) {
    if (!ModuleContains(module, malloc)) return false;
    const DynamicSection section(module);
    const auto find = [&section]<typename Function>(Function*& function, std::string_view name) {
      function = reinterpret_cast<Function*>(section.FindDefinition(name));
    };
    is_libc_ = IsLibc(section);
    if (is_libc_) libc_heap_.Find(section);
    find(mallctl_, "mallctl");
    find(tcmalloc_property_, "MallocExtension_GetNumericProperty");
    return true;
  });
}

std::optional<HeapSize> AllocatorStatistics::AskJemalloc() const {
  const auto read = [this](const char* name, uint64_t& bytes) {
    size_t length = sizeof bytes;
    return mallctl_(name, &bytes, &length, nullptr, 0) == 0;
  };
  uint64_t refresh = 1;
  HeapSize answer;
  const bool answered = mallctl_("epoch", nullptr, nullptr, &refresh, sizeof refresh) == 0 &&
                        read("stats.allocated", answer.in_use) &&
                        read("stats.resident", answer.held);
  return answered ? std::optional(answer) : std::nullopt;
}

std::optional<HeapSize> AllocatorStatistics::AskTcmalloc() const {
  HeapSize answer;
  if (tcmalloc_property_("generic.current_allocated_bytes", &answer.in_use) == 0) return {};
  tcmalloc_property_("generic.total_physical_bytes", &answer.held);  // not in old releases
  return answer;
}

std::optional<HeapSize> AllocatorStatistics::Ask(bool may_walk_free_lists) {
  const fork_gate::Guard no_fork;
  if (!no_fork) return std::nullopt;
  if (mallctl_ != nullptr) return AskJemalloc();
  if (tcmalloc_property_ != nullptr) return AskTcmalloc();
  return may_walk_free_lists ? libc_heap_.Ask() : std::nullopt;
}

}  // namespace seep
