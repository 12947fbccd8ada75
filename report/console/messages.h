// The tool's messages to the user, and the check that standard output was written.
#pragma once

#include <string>

namespace seep {

// One line on standard error.
void PrintMessage(const std::string& message);

// Throws Error if any of it was lost, unless its reader has left.
void FlushStandardOutput();

}  // namespace seep
