// Redirects modules' imports to seep's functions by rewriting their global offset tables, for when
// the loader has not bound them here.
#pragma once

#include <link.h>

#include <span>

namespace seep {

struct Redirection {
  const char* symbol;
  void* from;  // imports that are bound to anything else are left alone
  void* to;
};

// The module must be fully loaded, and stay so.
void PatchModule(const dl_phdr_info& module, std::span<const Redirection> redirections);

// Patches every loaded module, unless none was loaded since the last call. It calls the dynamic
// loader and takes a lock, so it must not run inside an allocator hook.
void PatchImports(std::span<const Redirection> redirections);

}  // namespace seep
