// What happens as the library is loaded, and as the process ends.
#pragma once

#include <span>

namespace seep {

void OnLoad(std::span<char*> arguments);

// Runs after the program's own destructors.
void OnUnload();

}  // namespace seep
