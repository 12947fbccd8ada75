// The functions of seep.h.
#include "interpose/include/seep.h"

[[gnu::visibility("default")]] const char* seep_version() { return SEEP_VERSION; }
