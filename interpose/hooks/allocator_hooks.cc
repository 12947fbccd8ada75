// The exported allocator functions, generated from hook_list.h.
#include "interpose/hooks/hook_patterns.h"

#define SEEP_UNPACK(...) __VA_ARGS__

namespace seep {

// The functions get their names from assembler labels, so that they need not match libc's
// declarations.
#define SEEP_DEFINE(Name, symbol, label, Result, parameters, arguments, pattern, bytes)         \
  [[gnu::visibility("default")]] Result Hooked##Name parameters asm(symbol);                    \
  Result Hooked##Name parameters {                                                              \
    return Pattern<Hook::k##Name, &NextFunctions::Name>::pattern(bytes, SEEP_UNPACK arguments); \
  }
SEEP_HOOKS(SEEP_DEFINE)
#undef SEEP_DEFINE

HookInfo Describe(Hook hook) {
  switch (hook) {
#define SEEP_DESCRIBE(Name, symbol, ...) \
  case Hook::k##Name:                    \
    return {symbol, reinterpret_cast<void*>(&Hooked##Name)};
    SEEP_HOOKS(SEEP_DESCRIBE)
#undef SEEP_DESCRIBE
    case Hook::kCount:
      break;
  }
  return {"", nullptr};
}

}  // namespace seep
