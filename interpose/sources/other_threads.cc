#include "interpose/sources/other_threads.h"

#include <new>

#include "interpose/base/arena.h"
#include "interpose/format/control.h"
#include "unwinder/platform/frame_pointer.h"

namespace seep {

bool OtherThreads::Start() {
  if (copy_ != nullptr) return true;
  void* memory = arena::Map(sizeof(ThreadCopy), arena::Priority::kTable);
  if (memory != nullptr) copy_ = new (memory) ThreadCopy;
  return copy_ != nullptr;
}

bool OtherThreads::IsOwn(const KernelThreadName& name) {
  const std::string_view text = name.data();
  return text == format::kThreadName || text == format::kJavaThreadName;
}

uint32_t OtherThreads::SeriesOf(std::span<const format::Frame> frames, uint32_t name,
                                format::Resource resource) {
  const uint64_t hash = StackTable::Hash(frames);
  const auto tables = collector_.tables.LockToRead();
  return tables ? tables->SeriesFor(frames, hash, name, resource) : 0;
}

uint32_t OtherThreads::SeriesOfBlocked(int thread, uint32_t name, const ThreadActivity& activity,
                                       uint64_t cpu_nanos, std::span<const format::Frame> inner,
                                       format::Resource resource) {
  copy_->Follow(activity.sp, thread, cpu_nanos);
  if (copy_->has_run()) return 0;
  // A thread in a system call is past that instruction, which may be its function's last.
  const SampleStack stack(collector_.frame_buffers, inner, *copy_,
                          {.pc = activity.pc,
                           .sp = activity.sp,
                           .fp = kUnknownFramePointer,
                           .is_exact = activity.call == ThreadActivity::kNoCall});
  const bool is_missed = stack.frames().back() == format::Frame(format::Marker::kMissed);
  return copy_->has_run() || is_missed ? 0 : SeriesOf(stack.frames(), name, resource);
}

uint32_t OtherThreads::SeriesOfCopy(uint32_t name, const Registers& registers,
                                    std::string_view stack, std::span<const format::Frame> inner,
                                    format::Resource resource) {
  copy_->Take(registers.sp, stack);
  return SeriesOf(SampleStack(collector_.frame_buffers, inner, *copy_, registers).frames(), name,
                  resource);
}

}  // namespace seep
