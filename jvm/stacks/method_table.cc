#include "jvm/stacks/method_table.h"

#include <atomic>
#include <span>

#include "interpose/base/append_only.h"
#include "interpose/base/hash.h"
#include "interpose/base/hash_index.h"
#include "interpose/base/lock.h"
#include "jvm/vm/jvmti_calls.h"

namespace seep::jvm::method_table {
namespace {

struct Line {
  uint16_t start;
  uint16_t number;
};

struct Entry {
  const char* class_name;
  const char* name;
  const char* source_file;
  uint32_t first_line;
  uint32_t end_line;
};

constinit Lock lock;
constinit StringPool<> strings;
constinit StableArray<Entry, 1 << 19> entries;
constinit StableArray<Line, 1 << 22> lines;
constinit HashIndex entries_by_id;
constinit std::atomic<bool> full{false};

uint64_t HashOf(jmethodID method) { return Mix(0, reinterpret_cast<uintptr_t>(method)); }

const char* Keep(std::string_view text) {
  const LockGuard guard(lock);
  const auto copy = guard ? strings.Copy(text) : std::nullopt;
  return copy ? copy->data() : nullptr;
}

bool AddMethod(jvmtiEnv* jvmti, jmethodID method, const char* class_name, const char* source_file) {
  JvmtiMemory<char> name(jvmti);
  JvmtiMemory<jvmtiLineNumberEntry> table(jvmti);
  jint count = 0;
  if (jvmti->GetMethodName(method, name.out(), nullptr, nullptr) != JVMTI_ERROR_NONE) return true;
  if (jvmti->GetLineNumberTable(method, &count, table.out()) != JVMTI_ERROR_NONE) count = 0;
  const char* kept_name = Keep(name.get());

  const LockGuard guard(lock);
  if (!guard || kept_name == nullptr || !entries_by_id.Reserve()) return false;
  const uint32_t first_line = lines.size();
  for (const jvmtiLineNumberEntry& line : std::span(table.get(), count)) {
    if (!lines.Append(
            {static_cast<uint16_t>(line.start_location), static_cast<uint16_t>(line.line_number)}))
      return false;
  }
  if (!entries.Append({class_name, kept_name, source_file, first_line, lines.size()})) return false;
  entries_by_id.Insert(HashOf(method), entries.size());
  return true;
}

}  // namespace

void AddClass(jvmtiEnv* jvmti, jclass java_class) {
  JvmtiMemory<char> signature(jvmti);
  JvmtiMemory<char> file(jvmti);
  JvmtiMemory<jmethodID> methods(jvmti);
  jint count = 0;
  // Asking for the methods makes the JVM create their ids, which it never frees.
  if (full || jvmti->GetClassMethods(java_class, &count, methods.out()) != JVMTI_ERROR_NONE ||
      count == 0 ||
      jvmti->GetClassSignature(java_class, signature.out(), nullptr) != JVMTI_ERROR_NONE) {
    return;
  }
  jvmti->GetSourceFileName(java_class, file.out());
  std::string_view name = signature.get();  // "Lcom/shop/Cart;"
  name.remove_prefix(1);
  name.remove_suffix(1);
  const char* class_name = Keep(name);
  const char* source_file = Keep(file.get() != nullptr ? file.get() : "");
  for (jmethodID method : std::span(methods.get(), count)) {
    if (class_name == nullptr || source_file == nullptr ||
        !AddMethod(jvmti, method, class_name, source_file)) {
      full = true;
      return;
    }
  }
}

std::optional<Method> Find(jmethodID method, int bytecode_index) {
  const LockGuard guard(lock);
  const uint32_t number = guard ? entries_by_id.Find(HashOf(method)) : 0;
  if (number == 0) return std::nullopt;
  const Entry& entry = entries[number - 1];
  Line best{};
  for (uint32_t at = entry.first_line; at < entry.end_line; ++at) {
    if (lines[at].start <= bytecode_index && lines[at].start >= best.start) best = lines[at];
  }
  return Method{entry.class_name, entry.name, entry.source_file, best.number};
}

}  // namespace seep::jvm::method_table
