#pragma once

#include <stdbool.h>  // NOLINT(modernize-deprecated-headers)
#include <stdint.h>   // NOLINT(modernize-deprecated-headers)

#ifdef __cplusplus
extern "C" {
#endif

// Lets this much time pass in the recording, and returns once seep has done what fell due. Returns
// false, at once, if seep is absent or goes by real time.
bool AdvanceClock(uint64_t nanos);

#ifdef __cplusplus
}
#endif
