// The hook on dlsym. It lets seep start its agent when a launcher looks up JNI_CreateJavaVM, and
// keeps callers that look up malloc in libc itself, as Java's FFM and Python's ctypes do, from
// going around the hooks. All other lookups pass through untouched.
#pragma once

#include "interpose/hooks/import_patching.h"

namespace seep {

Redirection DlsymRedirection();

}  // namespace seep
