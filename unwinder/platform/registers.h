// What unwinding needs to know about the CPU: its registers, their numbers in DWARF, and where a
// call leaves its return address.
#pragma once

#include "unwinder/platform/registers_x86_64.h"
