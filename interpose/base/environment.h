// The environment, without getenv and setenv: bash and others replace those with their own, which
// do not work before main.
#pragma once

#include <unistd.h>

#include <string_view>

#include "interpose/base/fixed_string.h"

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

}  // namespace seep
