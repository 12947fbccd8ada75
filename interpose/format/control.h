// How the tool steers a running recording. It opens the recording through /proc, which the kernel
// allows only the process's user and root, in whatever namespaces. It then holds read locks on
// these bytes, which the guest polls for. They vanish if the tool is killed.
#pragma once

#include <cstdint>
#include <string_view>

#include "interpose/format/text.h"

namespace seep::format {

inline constexpr const char* kThreadName = "seep";
inline constexpr const char* kJavaThreadName = "seep-java";

// An attached process records into memory, and the tool copies that to the file. So the process
// needs no folder to write to, and root writes to no path that the process has chosen.
inline constexpr const char* kMemoryFileName = "seep-recording";

// An attached recording ends once nobody holds this.
inline constexpr int64_t kPresenceByte = 0;
inline constexpr int64_t kDetachByte = 2;  // adjacent locks would merge
// A lock on any byte from here on asks for a tick and a census. Record::kAnswer then has its
// offset.
inline constexpr int64_t kFirstRequestByte = 4;
// A lock on any of these also asks for a scan for references.
inline constexpr int64_t kFirstScanByte = 1 << 20;
inline constexpr int64_t kLastScanByte = INT32_MAX - 1;

// The tool writes these as "INTERVAL;EVENTS;FREQUENCY;POOL", a line feed, and the path. Each may be
// empty.
struct AttachOptions {
  std::string_view interval;
  std::string_view events;
  std::string_view frequency;
  std::string_view pool;
  std::string_view copy_path;  // for an attach, it is only ever shown
};

inline AttachOptions ParseAttachOptions(std::string_view text) {
  std::string_view line = TakeUntil(text, '\n');
  return {TakeUntil(line, ';'), TakeUntil(line, ';'), TakeUntil(line, ';'), line, text};
}

// Both guest libraries export `int f(const char* options)`, which returns 0 or an errno.
inline constexpr const char* kAttachSymbol = "seep_attach";
inline constexpr const char* kAttachJavaSymbol = "seep_attach_java";
// This one runs a slice of the worker in a host that is idle. It returns EINPROGRESS if more are
// needed.
inline constexpr const char* kNudgeSymbol = "seep_nudge";
inline constexpr size_t kLongestOptions = 1000;  // HotSpot takes no more

// The guest exports this, so that an inspection can tell the guest's memory from the host's. Each
// extent begins with its address, which is 0 if it is not in use, and its size.
struct OwnMemory {
  const void* extents;
  uint64_t count;
  uint64_t stride;
};
inline constexpr const char* kOwnMemorySymbol = "seep_own_memory";

inline constexpr std::string_view kLibraryName = "libseep.so";
inline constexpr std::string_view kAgentName = "libseep_jvm.so";
inline constexpr std::string_view kDecoderName = "libseep_decoder.so";
// Beside those, this folder has the builds that musl can load into a running process.
inline constexpr std::string_view kMuslFolder = "musl/";

}  // namespace seep::format
