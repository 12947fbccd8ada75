// Starts and stops the two profilers that stand in for gperftools'.
//
// They draw on the recording that is on. If there is none, one without a file lasts for as long as
// they need it. For the host's threads, and not under a ReentryGuard.
#pragma once

#include <string_view>

#include "interpose/sources/cpu/cpu_source.h"

namespace seep::gperftools {

// Call it as the library is loaded. Only a library that is there from the start obeys the
// environment.
void Begin(bool reads_environment);
// Call it after the program's own destructors.
void EndAtExit();

bool StartCpuProfile(std::string_view path, const CpuFilter& filter);
void StopCpuProfile();
void StartHeapProfile(std::string_view prefix);
void DumpHeapProfile(std::string_view reason);
void StopHeapProfile();

}  // namespace seep::gperftools
