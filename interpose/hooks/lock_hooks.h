// The hooks on pthread's locks. They are not exported, so they cost nothing unless the event `lock`
// has them patched into the modules' imports.
#pragma once

#include <span>

#include "interpose/hooks/import_patching.h"

namespace seep {

// Binds the hooks, and returns the imports to patch. Call it under a ReentryGuard.
std::span<const Redirection> BindLockHooks();

}  // namespace seep
