// Redirects modules' imports to seep's functions by rewriting their global offset tables, for when
// the loader has not bound them here.
#pragma once

#include <link.h>

#include <cstdint>
#include <span>

#include "interpose/base/lock.h"

namespace seep {

struct Redirection {
  const char* symbol;
  void* from;  // imports that are bound to anything else are left alone
  void* to;
};

// The module must be fully loaded, and stay so. `binds_lazy` also redirects the calls that the
// loader has yet to bind.
void PatchModule(const dl_phdr_info& module, std::span<const Redirection> redirections,
                 bool binds_lazy = true);

// Keeps all modules patched as they come. It calls the dynamic loader, so it must not run inside an
// allocator hook. It never opens or closes a module, which could change when one is unloaded.
class ImportPatcher {
 public:
  // The redirections must last until Restore() has returned.
  void Begin(std::span<const Redirection> redirections);

  // Patches what was loaded since the last call. The worker keeps forks out meanwhile.
  void PatchNewModules(bool is_worker);

  // Takes all patches back. Only the worker may call it while there are any.
  void Restore();

  bool is_active() const { return is_active_; }
  void ResetAfterFork() { lock_.ResetAfterFork(); }

 private:
  Lock lock_;
  std::atomic<bool> is_active_{false};
  std::span<const Redirection> redirections_;
  std::atomic<uint64_t> loads_patched_{0};
};

}  // namespace seep
