// Runs code on another stack. Signals must be blocked meanwhile, since the host's handlers expect
// the host's stacks.
#pragma once

namespace seep {

// Calls function(argument) on the stack that ends at `top`.
extern "C" void seep_call_on_stack(const void* argument, void (*function)(const void*), void* top);

}  // namespace seep
