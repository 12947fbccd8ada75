// Hooks for the calls by which a process ends, or changes what it is allowed to do.
#pragma once

#include "interpose/hooks/system_hooks.h"

namespace seep {

std::span<const SystemHook> ProcessHooks();

}  // namespace seep
