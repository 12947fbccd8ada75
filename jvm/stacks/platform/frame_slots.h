// The slots of HotSpot's frames, which differ between CPUs.
#pragma once

#include "jvm/stacks/platform/frame_slots_x86_64.h"
