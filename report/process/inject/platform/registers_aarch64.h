// What registers.h promises, for AArch64.
#pragma once

#include <sys/user.h>

#include "report/process/inject/system_calls.h"

namespace seep {

// The kernel shows a tracer no system call. If one is to be made again, it has already put the
// program counter back onto it.
struct Registers {
  user_regs_struct cpu{};
  SystemCall call;
  bool is_waiting = false;    // the next instruction makes `call` again
  bool resumes_rest = false;  // the kernel knows how much of its timeout is left
};

}  // namespace seep
