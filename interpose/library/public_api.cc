// The functions of seep.h, and those that the tool has the process call.
#include <cerrno>

#include "interpose/include/seep.h"
#include "interpose/session/host_requests.h"
#include "interpose/session/lifecycle.h"

#define SEEP_EXPORT extern "C" [[gnu::visibility("default")]]

SEEP_EXPORT const char* seep_version() { return SEEP_VERSION; }

SEEP_EXPORT int seep_start(const char* path) {
  return seep::lifecycle::BeginByCall(path == nullptr ? "" : path);
}

SEEP_EXPORT int seep_snapshot(const char* path) {
  return seep::host_requests::Snapshot(path == nullptr ? "" : path);
}

SEEP_EXPORT int seep_mark(const char* name) {
  return name == nullptr || name[0] == '\0' ? EINVAL : seep::host_requests::Mark(name);
}

SEEP_EXPORT int seep_stop() {
  return seep::lifecycle::HasFile() && seep::lifecycle::Stop() ? 0 : ESRCH;
}

SEEP_EXPORT int seep_attach(const char* options) { return seep::lifecycle::Attach(options); }

SEEP_EXPORT int seep_nudge(const char*) { return seep::worker.Nudge() ? EINPROGRESS : 0; }
