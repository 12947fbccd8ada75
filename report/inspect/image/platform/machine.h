// What reading a process or a core file needs to know of the processor.
#pragma once

#include "report/inspect/image/platform/machine_x86_64.h"
