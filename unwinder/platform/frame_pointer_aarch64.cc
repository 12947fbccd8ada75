#include "interpose/platform/instructions_aarch64.h"
#include "unwinder/platform/frame_pointer.h"

namespace seep {

bool FollowsCall(uintptr_t address, ThreadCopy& thread) {
  uint32_t before = 0;
  return address % sizeof before == 0 &&
         thread.Read(address - sizeof before, &before, sizeof before) &&
         aarch64::Word{before}.IsCall();
}

// Nearly every function saves the frame pointer, and one that has been left unknown is rarely
// needed.
uintptr_t FindFramePointer(const PlacedModule&, uintptr_t, uintptr_t, ThreadCopy&) {
  return kUnknownFramePointer;
}

}  // namespace seep
