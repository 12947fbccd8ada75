#include "report/inspect/thread_stacks.h"

#include "interpose/platform/thread_descriptor.h"
#include "report/inspect/image/readers.h"

namespace seep {
namespace {

// Returns the address of the first descriptor of a thread, or 0.
uint64_t FindDescriptor(const MemoryImage& image, SequentialReader& reader,
                        const AddressRange& range) {
  constexpr uint64_t kDeepestStack = 16 << 20;
  constexpr uint64_t kAlignment = 16;
  uint64_t searched = 0;
  for (const AddressRange& run : image.ResidentRuns(range)) {
    for (uint64_t at = AlignUp(run.start, kAlignment); at < run.end; at += kAlignment) {
      if (IsThreadDescriptor(reader.Words(at, kDescriptorWords).first<kDescriptorWords>(), at))
        return at;
      searched += kAlignment;
      if (searched > kDeepestStack) return 0;
    }
  }
  return 0;
}

}  // namespace

std::vector<ThreadStack> ClaimStacks(const MemoryImage& image, AreaMap& areas) {
  const Machine& machine = image.machine();
  constexpr uint64_t kLargestOfMainThread = 1 << 20;
  std::vector<const ThreadState*> threads;
  for (const ThreadState& thread : image.threads()) threads.push_back(&thread);
  std::ranges::sort(threads, {}, &ThreadState::stack_pointer);
  const bool are_all_known = !threads.empty() && threads[0]->stack_pointer != 0;
  const auto thread_in = [&](const AddressRange& range) {
    const auto found =
        std::ranges::lower_bound(threads, range.start, {}, &ThreadState::stack_pointer);
    return found != threads.end() && range.Contains((*found)->stack_pointer) ? *found : nullptr;
  };

  SequentialReader reader(image);
  std::vector<ThreadStack> stacks;
  for (AddressRange piece : areas.UnclaimedAnonymous()) {
    // Stacks without guard pages lie in one mapping.
    for (bool is_first = true; piece.size() > 0; is_first = false) {
      const Region* below = image.RegionAt(piece.start - 1);
      const bool has_guard = is_first && below != nullptr && !below->is_readable;
      const ThreadState* thread = thread_in(piece);
      // From glibc 2.42 on, a guard page need not be a mapping of its own.
      const auto ends_in_descriptor = [&] {
        return piece.size() > kLargestOfMainThread &&
               FindDescriptor(image, reader,
                              {piece.end - 2 * machine.bytes_above_descriptor, piece.end}) != 0;
      };
      const bool may_be_stack = has_guard || thread != nullptr || ends_in_descriptor();
      const uint64_t descriptor = may_be_stack || piece.size() <= kLargestOfMainThread
                                      ? FindDescriptor(image, reader, piece)
                                      : 0;
      const Region* last = image.RegionAt(piece.end - 1);
      const bool is_main = last->path == "[stack]" || (thread == image.threads().data() &&
                                                       thread != nullptr && descriptor == 0);
      if (descriptor == 0 && !is_main) break;
      AddressRange stack = piece;
      if (!is_main)
        stack.end = std::min(
            piece.end, AlignUp(descriptor + machine.bytes_above_descriptor, kSmallestPageBytes));
      piece.start = stack.end;
      if (!may_be_stack && !is_main) {
        // The loader keeps the main thread's variables among its own data.
        stacks.push_back({stack, image.threads().empty() ? nullptr : image.threads().data()});
        break;
      }
      areas.Claim(stack, Breakdown::kThreadStacks);
      thread = thread_in(stack);
      // Below the stack pointer, and in the stack of a thread that has ended, is only stale data.
      const uint64_t lowest = thread != nullptr ? thread->stack_pointer - machine.red_zone_bytes
                              : are_all_known && !is_main ? descriptor
                                                          : stack.start;
      stacks.push_back({stack.Within({lowest, stack.end}), thread});
    }
  }
  return stacks;
}

}  // namespace seep
