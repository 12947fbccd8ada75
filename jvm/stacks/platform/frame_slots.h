// The slots of HotSpot's frames, which differ between CPUs.
#pragma once

#if defined(__aarch64__)
#include "jvm/stacks/platform/frame_slots_aarch64.h"
#else
#include "jvm/stacks/platform/frame_slots_x86_64.h"
#endif
