// Runs code on another stack. Signals must be blocked meanwhile, since the host's handlers expect
// the host's stacks.
#pragma once

namespace seep {

// Calls function(argument) on the stack that ends at `top`.
extern "C" void seep_call_on_stack(const void* argument, void (*function)(const void*), void* top);

// These two leave the present stack, and store in `left` how to come back to it. The first calls a
// function, which must not return, on a new stack. The second goes back to one that was left.
extern "C" void seep_start_stack(void** left, void* top, void (*function)());
extern "C" void seep_switch_stack(void** left, void* resumed);

}  // namespace seep
