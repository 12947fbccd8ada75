#include "report/os/memory_budget.h"

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <optional>
#include <string>

namespace seep {
namespace {

// Returns the number that follows the label, or the file's first if the label is empty.
std::optional<uint64_t> NumberIn(const std::filesystem::path& path, std::string_view label = "") {
  std::ifstream file(path);
  for (std::string word; !label.empty() && file >> word && word != label;) {
  }
  uint64_t number = 0;
  return file >> number ? std::optional(number) : std::nullopt;
}

// Returns what this process's cgroups and the machine have left. The kernel drops the cached pages
// of files before it kills.
uint64_t AvailableBytes() {
  uint64_t available = 1024 * NumberIn("/proc/meminfo", "MemAvailable:").value_or(1ULL << 40);
  std::ifstream cgroups("/proc/self/cgroup");
  for (std::string line; std::getline(cgroups, line);) {
    const bool is_unified = line.starts_with("0::");
    if (!is_unified && line.find(":memory:") == std::string::npos) continue;
    const std::string root = is_unified ? "/sys/fs/cgroup" : "/sys/fs/cgroup/memory";
    for (std::filesystem::path group = line.substr(line.find('/'));; group = group.parent_path()) {
      const std::filesystem::path folder = root + group.string();
      const auto limit = NumberIn(folder / (is_unified ? "memory.max" : "memory.limit_in_bytes"));
      const auto used =
          NumberIn(folder / (is_unified ? "memory.current" : "memory.usage_in_bytes"));
      const auto cached =
          NumberIn(folder / "memory.stat", is_unified ? "inactive_file" : "total_inactive_file");
      if (limit && used) {
        const uint64_t needed = *used - std::min(*used, cached.value_or(0));
        available = std::min(available, *limit - std::min(*limit, needed));
      }
      if (!group.has_relative_path()) break;
    }
  }
  return available;
}

}  // namespace

MemoryBudget::MemoryBudget() : bytes_(AvailableBytes() / 2) {
  getrlimit(RLIMIT_DATA, &earlier_);
  rlimit lowered = earlier_;
  lowered.rlim_cur = std::min<uint64_t>(
      earlier_.rlim_cur, 1024 * NumberIn("/proc/self/status", "VmData:").value_or(0) + bytes_);
  setrlimit(RLIMIT_DATA, &lowered);
}

MemoryBudget::~MemoryBudget() { setrlimit(RLIMIT_DATA, &earlier_); }

}  // namespace seep
