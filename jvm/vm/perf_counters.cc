#include "jvm/vm/perf_counters.h"

#include <algorithm>
#include <cstring>

#include "interpose/base/fixed_string.h"
#include "interpose/base/system.h"

namespace seep::jvm {
namespace {

// The layout is that of the hsperfdata file, which is the same in every release.
constexpr uintptr_t kFirstEntryField = 24;
struct Entry {
  uint32_t bytes;
  uint32_t name_offset;
  uint32_t vector_length;
  uint32_t kind;
  uint32_t value_offset;
};

constinit uintptr_t start_address = 0;
constinit uintptr_t top_address = 0;

std::string_view TextAt(uintptr_t address, size_t most_bytes) {
  const auto* text = reinterpret_cast<const char*>(address);
  return {text, strnlen(text, most_bytes)};
}

// The counters lie in a file that others can write, so no offset in it is trusted.
std::string_view BytesOfCounter(std::string_view name) {
  if (start_address == 0 || top_address == 0) return {};
  const auto start = Load<uintptr_t>(start_address);
  const auto top = Load<uintptr_t>(top_address);
  if (start == 0 || top < start + kFirstEntryField + sizeof(uint32_t)) return {};
  for (uintptr_t at = start + Load<uint32_t>(start + kFirstEntryField); at + sizeof(Entry) < top;) {
    const auto entry = Load<Entry>(at);
    if (entry.bytes > top - at || std::max(entry.name_offset, entry.value_offset) >= entry.bytes) {
      break;
    }
    if (TextAt(at + entry.name_offset, entry.bytes - entry.name_offset) == name) {
      return {reinterpret_cast<const char*>(at + entry.value_offset),
              entry.bytes - entry.value_offset};
    }
    at += entry.bytes;
  }
  return {};
}

}  // namespace

void FindPerfCounters(const VmStructs& structs) {
  start_address = structs.Field("PerfMemory", "_start").value_or(0);
  top_address = structs.Field("PerfMemory", "_top").value_or(0);
}

std::optional<uint64_t> PerfNumber(std::string_view name) {
  const std::string_view bytes = BytesOfCounter(name);
  if (bytes.size() < sizeof(uint64_t)) return std::nullopt;
  return Load<uint64_t>(reinterpret_cast<uintptr_t>(bytes.data()));
}

std::string_view PerfText(std::string_view name) {
  const std::string_view bytes = BytesOfCounter(name);
  return First(bytes, bytes.find('\0'));
}

}  // namespace seep::jvm
