// What the injector must know about the target's C library.
#pragma once

#include "report/process/inject/platform/stub.h"
#include "report/process/inject/remote_modules.h"

namespace seep {

// Returns whether the target has mapped a C library that can load seep.
bool HasSupportedLibc(const Target& target);

bool UsesMusl(const Target& target);

// Returns whether the target has mapped the loader of such a library. It does so first.
bool HasSupportedLoader(const Target& target);

// Returns the signals by which the C library reaches every thread, and which none may block.
uint64_t SignalsOfLibc(const Target& target);

// Fills in the addresses of the functions that the stub calls, apart from pthread_create. A
// function that the target lacks is 0.
void FindLibcFunctions(const RemoteModules& modules, StubPage& page);

// Returns a sentence on how to get past this error of dlopen, or nothing.
std::string_view AdviceOnLoaderError(std::string_view message);

}  // namespace seep
