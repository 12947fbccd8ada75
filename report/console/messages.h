// The tool's messages to the user, and the check that standard output was written.
#pragma once

#include <string>

namespace seep {

// Prints one line on standard error, after "seep: ".
void PrintMessage(const std::string& message);

// Throws Error if any output was lost, unless the reader of the pipe has left.
void FlushStandardOutput();

}  // namespace seep
