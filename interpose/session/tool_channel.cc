#include "interpose/session/tool_channel.h"

#include <fcntl.h>

#include <utility>

#include "interpose/base/system.h"
#include "interpose/format/control.h"

namespace seep {
namespace {

constexpr uint64_t kToolTimeout = 10 * kSecond;

// Returns the offset of a read lock on one of these bytes, or -1. A length of 0 means all from
// `start`.
int64_t LockedByte(int file, int64_t start, int64_t length) {
  struct flock lock {
    .l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = start, .l_len = length
  };
  const bool is_held = Syscall(SYS_fcntl, file, F_GETLK, &lock) == 0 && lock.l_type == F_RDLCK;
  return is_held && lock.l_len == 1 ? lock.l_start : -1;
}

}  // namespace

bool ToolChannel::ShouldDetach(int recording, uint32_t replacements) {
  if (recording < 0) return true;
  if (std::exchange(replacements_, replacements) != replacements) {
    has_seen_tool_ = false;
    since_ = MonotonicNanos();
  }
  const bool is_present = LockedByte(recording, format::kPresenceByte, 1) >= 0;
  has_seen_tool_ |= is_present;
  // The tool that copies the recording has to find a new file before it ends.
  if ((has_seen_tool_ || replacements == 0) && LockedByte(recording, format::kDetachByte, 1) >= 0)
    return true;
  return !is_present && (has_seen_tool_ || MonotonicNanos() > since_ + kToolTimeout);
}

int64_t ToolChannel::NewRequest(int recording) {
  const int64_t request = recording < 0 ? -1 : LockedByte(recording, format::kFirstRequestByte, 0);
  return request < 0 || std::exchange(answered_, request) == request ? 0 : request;
}

}  // namespace seep
