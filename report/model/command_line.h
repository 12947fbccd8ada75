// Keeps secrets out of the command lines that the tool writes or shows.
#pragma once

#include <string>
#include <vector>

namespace seep {

// Returns the words with all that may be secret hidden, unless the user has asked for them whole.
std::vector<std::string> SafeCommandLine(std::vector<std::string> words);

}  // namespace seep
