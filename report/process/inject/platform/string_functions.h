// Recognises memcpy and the other string functions by their instructions, since a stripped libc has
// no names for them.
#pragma once

#include "report/process/inject/platform/registers.h"
#include "report/process/target/remote_memory.h"

namespace seep {

// Returns whether the thread is in such a function, which `caller_pc` has called.
bool IsInStringFunction(const RemoteMemory& memory, const Registers& registers, uint64_t caller_pc);

}  // namespace seep
