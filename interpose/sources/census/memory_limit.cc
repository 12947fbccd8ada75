#include "interpose/sources/census/memory_limit.h"

#include <fcntl.h>

#include <algorithm>
#include <span>

#include "interpose/base/system.h"
#include "interpose/sources/census/proc_files.h"

namespace seep {
namespace {

constexpr std::array kV1Files = {"/memory.limit_in_bytes", "/memory.usage_in_bytes",
                                 "/memory.stat"};
constexpr std::array kV2Files = {"/memory.max", "/memory.current", "/memory.stat", "/memory.high"};

// v2 says "max" for none, and v1 a number close to 2^63.
constexpr uint64_t kNoLimit = uint64_t{1} << 62;

uint64_t AsLimit(uint64_t number) { return number == 0 ? kNoLimit : std::min(number, kNoLimit); }
uint64_t LimitIn(std::string_view text) { return AsLimit(TakeNumber(text)); }

bool HasMemory(std::string_view controllers) {
  while (!controllers.empty()) {
    if (TakeUntil(controllers, ',') == "memory") return true;
  }
  return false;
}

}  // namespace

template <typename ReadFile>
MemoryLimit::Reading MemoryLimit::Interpret(ReadFile read, bool is_v1) {
  const uint64_t hard = LimitIn(read(kLimit));
  const uint64_t high = is_v1 ? kNoLimit : LimitIn(read(kHigh));
  if (!is_v1 && std::min(hard, high) == kNoLimit) return {};
  std::string_view usage = read(kUsage);
  const uint64_t used = TakeNumber(usage);
  const std::string_view statistics = read(kStatistics);
  // This covers the ancestors too, which a container cannot see.
  const uint64_t inherited = AsLimit(NumberAfter(statistics, "hierarchical_memory_limit "));
  const uint64_t limit = std::min({hard, high, inherited});
  if (limit == kNoLimit) return {};
  const uint64_t cached =
      NumberAfter(statistics, is_v1 ? "total_active_file " : "active_file ") +
      NumberAfter(statistics, is_v1 ? "total_inactive_file " : "inactive_file ");
  return {.limit = limit,
          .charged = used - std::min(used, cached),
          .throttles = high < hard,
          .anonymous = NumberAfter(statistics, is_v1 ? "total_rss " : "anon "),
          .shared = NumberAfter(statistics, is_v1 ? "total_shmem " : "shmem "),
          .sockets = NumberAfter(statistics, "sock ")};
}

// Without any limit it keeps the innermost group, which may be given one later.
void MemoryLimit::Consider(std::string_view folder, bool is_v1, bool in_host_table) {
  const auto names = is_v1 ? std::span<const char* const>(kV1Files) : kV2Files;
  const auto path = [&](size_t file) {
    return path_.Clear().Append(folder).Append(names[file]).c_str();
  };
  const auto read = [&](File file) { return ReadStart(path(file), buffer_); };
  if (read(kLimit).empty()) return;
  const auto room = [](const Reading& reading) {
    return reading.limit == 0 ? UINT64_MAX
                              : reading.limit - std::min(reading.limit, reading.charged);
  };
  if (files_[kLimit].Descriptor() >= 0 && room(Read()) <= room(Interpret(read, is_v1))) return;
  Close();
  is_v1_ = is_v1;
  for (size_t file = 0; file < names.size(); ++file) {
    files_[file].Adopt(OpenFile(path(file), O_RDONLY | O_NONBLOCK), in_host_table);
  }
}

void MemoryLimit::Open(std::string_view membership, std::string_view root, bool in_host_table) {
  while (!membership.empty()) {
    std::string_view group = TakeUntil(membership, '\n');  // "4:memory:/a/b", or "0::/a/b"
    TakeUntil(group, ':');
    const std::string_view controllers = TakeUntil(group, ':');
    const bool is_v1 = HasMemory(controllers);
    if (!is_v1 && !controllers.empty()) continue;
    // A container may be told its group's full path, and have that group mounted as the root.
    for (;; group = First(group, group.rfind('/'))) {
      folder_.Clear().Append(root).Append(is_v1 ? "/memory" : "").Append(group);
      Consider(folder_.view(), is_v1, in_host_table);
      if (group.find('/') == std::string_view::npos) break;
    }
  }
}

MemoryLimit::Reading MemoryLimit::Read() {
  return Interpret([this](File file) { return ReadStart(files_[file].Descriptor(), buffer_); },
                   is_v1_);
}

void MemoryLimit::Close() {
  for (HeldFile& file : files_) file.Close();
}

void MemoryLimit::DropAfterFork() {
  for (HeldFile& file : files_) file.DropAfterFork();
}

}  // namespace seep
