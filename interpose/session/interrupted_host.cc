#include "interpose/session/interrupted_host.h"

#include <algorithm>

#include "interpose/base/fixed_string.h"
#include "interpose/base/platform/libc.h"
#include "interpose/session/current_session.h"
#include "unwinder/native_walk.h"

namespace seep {
namespace {

uint32_t ModuleAt(uintptr_t address) {
  PlacedModule module;
  return modules::Find(address, module) ? module.id : 0;
}

bool IsInLibc(format::Frame frame) { return IsPartOfLibc(BaseName(modules::Get(frame.id()).path)); }

}  // namespace

bool IsOutsideSystemLibraries(Registers registers) {
  const SessionRef session;
  FrameBuffer stack;
  StackMemory memory(registers.sp);
  if (!session || WalkNative(registers, memory, stack) != WalkEnd::kOutermost) return false;

  // Libc's only frames must be those that started the thread, with at most _start beyond them. A
  // signal handler returns into libc too.
  const std::span<const format::Frame> frames = stack.frames();
  const auto root = std::ranges::find_if(frames, IsInLibc);
  if (frames.end() - std::find_if_not(root, frames.end(), IsInLibc) > 1) return false;

  const uint32_t loader = ModuleAt(AuxiliaryValue(AT_BASE));
  const AllocatorInfo& info = session->collector.process.allocator;
  const uint32_t library =
      info.linked.is_malloc ? 0 : ModuleAt(reinterpret_cast<uintptr_t>(info.malloc));
  return std::none_of(frames.begin(), root, [&](format::Frame frame) {
    return frame.id() == loader || frame.id() == library || info.linked.Owns(frame);
  });
}

}  // namespace seep
