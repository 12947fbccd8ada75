// Well-known causes of leaks, and what to do about each.
#pragma once

#include <string_view>

#include "report/model/frames.h"

namespace seep {

struct Remedy {
  std::string_view function;  // the beginning of a function's name
  std::string_view advice;
  // The memory is also freed once a collection finds its Java owner unreachable.
  bool freed_by_collection = false;
};

// Considers the first `frames` of the stack. Null if none is known.
const Remedy* FindRemedy(const Stack& stack, size_t frames);

}  // namespace seep
