#include "report/process/target/blocked_call.h"

#include <sstream>

#include "report/process/target/target.h"

namespace seep {

std::optional<BlockedCall> ReadBlockedCall(int thread) {
  std::istringstream fields(Target(thread).Read("syscall"));
  BlockedCall call;
  if (!(fields >> call.number >> std::hex)) return std::nullopt;
  for (size_t index = 0; call.number >= 0 && index < call.arguments.size(); ++index)
    fields >> call.arguments[index];
  fields >> call.sp >> call.pc;
  return call;
}

}  // namespace seep
