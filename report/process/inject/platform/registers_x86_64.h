// What registers.h promises, for x86-64.
#pragma once

#include <sys/user.h>

namespace seep {

using Registers = user_regs_struct;

}  // namespace seep
