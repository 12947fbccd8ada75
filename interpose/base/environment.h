// The environment, without getenv and setenv: bash and others replace those with their own, which
// do not work before main.
#pragma once

#include <unistd.h>

#include <algorithm>
#include <string_view>

#include "interpose/base/arena.h"
#include "interpose/base/fixed_string.h"
#include "interpose/base/system.h"

namespace seep {

// The slot that holds the variable, or else the null at the end.
inline char** FindVariableSlot(std::string_view name) {
  char** slot = environ;
  for (; *slot != nullptr; ++slot) {
    const std::string_view entry = *slot;
    if (entry.starts_with(name) && From(entry, name.size()).starts_with('=')) break;
  }
  return slot;
}

// Empty if it is not set.
inline std::string_view GetVariable(std::string_view name) {
  const char* entry = environ == nullptr ? nullptr : *FindVariableSlot(name);
  return entry == nullptr ? "" : entry + name.size() + 1;
}

// `entry` is NAME=value, and lasts. Safe only before the host has threads.
inline void PutVariable(std::string_view name, const char* entry) {
  char** slot = FindVariableSlot(name);
  if (*slot == nullptr) {
    const size_t count = slot - environ;
    void* grown = arena::Map((count + 2) * sizeof(char*), arena::Need::kLasting);
    if (grown == nullptr) return;
    slot = std::copy_n(environ, count, static_cast<char**>(grown));
    environ = static_cast<char**>(grown);
  }
  *slot = const_cast<char*>(entry);
}

// 0 if it is not set or, with a complaint, if it makes no sense.
template <typename Parse>
auto ReadSetting(const char* variable, Parse parse, std::string_view expected) {
  const std::string_view text = GetVariable(variable);
  const auto value = parse(text);
  if (!text.empty() && !value)
    Complain({"ignoring ", variable, ": \"", text, "\" is not ", expected});
  return value.value_or(0);
}

}  // namespace seep
