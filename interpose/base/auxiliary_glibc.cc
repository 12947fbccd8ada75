#include "interpose/base/auxiliary_glibc.h"

#include <atomic>

#include "interpose/base/dynamic_section.h"
#include "interpose/base/system.h"
#include "interpose/platform/cpu.h"

extern "C" [[gnu::weak]] unsigned long getauxval(unsigned long type) noexcept;

namespace seep {
namespace {

constinit std::atomic<const uintptr_t*> first_entry{nullptr};

// It follows the arguments and the environment. The program may have changed those, but only to
// other pointers or to null, and a type is neither.
const uintptr_t* FindFirstEntry() {
  const auto* arguments = static_cast<const uintptr_t* const*>(FindForeignDefinition("_dl_argv"));
  if (arguments == nullptr) return nullptr;
  const uintptr_t* word = *arguments;
  while (*word == 0 || *word >= kPageBytes) ++word;
  return word;
}

}  // namespace

uintptr_t AuxiliaryValue(uintptr_t type) {
  if (getauxval != nullptr) return getauxval(type);
  if (first_entry == nullptr) first_entry = FindFirstEntry();
  for (const uintptr_t* entry = first_entry; entry != nullptr && entry[0] != AT_NULL; entry += 2) {
    if (entry[0] == type) return entry[1];
  }
  return 0;
}

}  // namespace seep
