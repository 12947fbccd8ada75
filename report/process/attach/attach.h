// Starts a recording in a running process, through the JVM's attach protocol where it can, and
// otherwise by ptrace.
#pragma once

#include <string>

#include "interpose/format/control.h"
#include "report/process/attach/live_recording.h"
#include "report/process/target/target.h"

namespace seep {

struct Attachment {
  LiveRecording recording;  // kept alive
  std::string method;       // "by ptrace, which paused one thread for 1.2 ms"
};

// Throws Error if seep cannot attach to the process. It changes nothing.
void CheckAttachable(const Target& target);

// Returns false for a static program, or one without glibc. Throws Error.
bool CanLoadLibraries(const Target& target);
// Throws Error if it fails, and leaves the process as it was.
Attachment Attach(const Target& target, const format::AttachOptions& settings);

}  // namespace seep
