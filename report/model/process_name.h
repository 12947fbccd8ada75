// What a report calls a process.
#pragma once

#include <string>

#include "report/model/profile.h"

namespace seep {

// Returns the program, or for a JVM its main class or jar.
std::string ProgramName(const Process& process);

// Returns a text such as "nginx: worker process (pid 4121)".
std::string ProcessName(const Process& process);

}  // namespace seep
