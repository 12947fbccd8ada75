// The handler behind every detour of an allocator's function. Any thread may run it.
#pragma once

#include <cstdint>

#include "interpose/allocators/functions.h"
#include "interpose/detour/detour.h"

namespace seep {

// What the handler knows of one function. It must last as long as the process.
struct InterceptedFunction {
  static constexpr int8_t kAbsent = -1;

  constexpr InterceptedFunction() = default;
  InterceptedFunction(uintptr_t address, const AllocatorFunction& description, bool is_other_heap);

  DetourRequest Request(CodeRange code, bool is_leaf) const;

  uintptr_t address = 0;
  uintptr_t original = 0;
  uint32_t entry_point = 0;
  bool resizes_in_place = false;
  bool may_throw = false;
  // The positions of the arguments that AllocatorFunction names.
  int8_t arguments = 0;
  int8_t size = 0;
  int8_t count = 0;
  int8_t block = 0;
  int8_t out = 0;
  int8_t buffer = 0;
};

}  // namespace seep
