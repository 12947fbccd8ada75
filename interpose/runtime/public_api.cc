// The functions of seep.h, and the one by which the tool attaches.
#include <cerrno>

#include "interpose/base/fixed_string.h"
#include "interpose/include/seep.h"
#include "interpose/runtime/housekeeper.h"
#include "interpose/runtime/identity.h"
#include "interpose/runtime/marks.h"
#include "interpose/runtime/session.h"

#define SEEP_EXPORT extern "C" [[gnu::visibility("default")]]

SEEP_EXPORT const char* seep_version() { return SEEP_VERSION; }

SEEP_EXPORT int seep_start(const char* path) {
  return seep::session::BeginByCall(path == nullptr ? "" : path);
}

SEEP_EXPORT int seep_snapshot(const char* path) {
  return seep::housekeeper::Snapshot(path == nullptr ? "" : path);
}

SEEP_EXPORT int seep_mark(const char* name) {
  if (name == nullptr || name[0] == '\0') return EINVAL;
  const int error = seep::marks::Add(name);
  if (error == 0) seep::housekeeper::AwaitTickAfterMarks();
  return error;
}

SEEP_EXPORT int seep_stop() {
  return seep::identity.has_file && seep::housekeeper::Stop() ? 0 : ESRCH;
}

SEEP_EXPORT int seep_attach(const char* options) { return seep::session::Attach(options); }
