// Gets seep into a running process, by the gentlest way that it allows.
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

// Both throw Error, with the process left as it was. The first changes nothing at all.
void CheckAttachable(const Target& target);
Attachment Attach(const Target& target, const format::AttachOptions& settings);

}  // namespace seep
