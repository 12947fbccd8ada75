#include "interpose/hooks/platform/zeroed_blocks.h"

#include "interpose/base/platform/libc.h"
#include "interpose/hooks/forwarding.h"

namespace seep {
namespace {

void* CallocOfMusl(size_t count, size_t size) {
  constexpr size_t kAlwaysNewMapping = 128 << 10;
  const auto definition = [](Hook hook) { return bindings.definitions[static_cast<size_t>(hook)]; };
  size_t bytes = 0;
  if (!__builtin_mul_overflow(count, size, &bytes) && bytes >= kAlwaysNewMapping)
    return reinterpret_cast<decltype(next.Malloc)>(definition(Hook::kMalloc))(bytes);
  return reinterpret_cast<decltype(next.Calloc)>(definition(Hook::kCalloc))(count, size);
}

}  // namespace

void* CheapestCalloc(void* definition, bool is_libc) {
  return is_libc && IsMusl() ? reinterpret_cast<void*>(&CallocOfMusl) : definition;
}

}  // namespace seep
