// Reads and sets environment variables without getenv and setenv. bash and others replace those
// with their own, which do not work before main.
#pragma once

#include <unistd.h>

#include <algorithm>
#include <string_view>

#include "interpose/base/arena.h"
#include "interpose/base/fixed_string.h"
#include "interpose/base/platform/libc.h"
#include "interpose/base/system.h"

namespace seep {

// Returns the slot that holds the variable, or else the null at the end of the list.
inline char** FindVariableSlot(std::string_view name) {
  char** slot = environ;
  for (; *slot != nullptr; ++slot) {
    const std::string_view entry = *slot;
    if (entry.starts_with(name) && From(entry, name.size()).starts_with('=')) break;
  }
  return slot;
}

// Returns whether the program has privileges that its caller lacks, as a setuid one does.
inline bool HasGainedPrivileges() { return AuxiliaryValue(AT_SECURE) != 0; }

// Returns an empty string if the variable is not set, or if its caller must not steer the program.
inline std::string_view GetVariable(std::string_view name) {
  const char* entry = environ == nullptr ? nullptr : *FindVariableSlot(name);
  return entry == nullptr || HasGainedPrivileges() ? "" : entry + name.size() + 1;
}

// Sets a variable for the rest of the process's life. It is safe only before the host has threads.
inline void PutVariable(std::string_view name, std::string_view value) {
  size_t count = 0;
  while (environ[count] != nullptr) ++count;
  const size_t list_bytes = (count + 2) * sizeof(char*);
  auto* memory = static_cast<char*>(
      arena::Map(list_bytes + name.size() + value.size() + 2, arena::Priority::kLasting));
  if (memory == nullptr) return;
  char* entry = memory + list_bytes;
  std::ranges::copy(name, entry);
  entry[name.size()] = '=';
  std::ranges::copy(value, entry + name.size() + 1);

  if (*FindVariableSlot(name) == nullptr) {
    std::copy_n(environ, count, reinterpret_cast<char**>(memory));
    environ = reinterpret_cast<char**>(memory);
  }
  *FindVariableSlot(name) = entry;
}

// Returns the value of a variable, or 0 if it is not set. An invalid one also gives 0, and a
// message.
template <typename Parse>
auto ReadSetting(const char* variable, Parse parse, std::string_view expected) {
  const std::string_view text = GetVariable(variable);
  const auto value = parse(text);
  if (!text.empty() && !value)
    PrintError({"ignoring ", variable, ": \"", text, "\" is not ", expected});
  return value.value_or(0);
}

}  // namespace seep
