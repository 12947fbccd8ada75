#include "jvm/vm/method_metadata.h"

#include "jvm/vm/compressed_stream.h"

namespace seep::jvm {

std::string_view MethodMetadata::source_file() const {
  const auto& constants = layout_.constants;
  if (!constants.source_file_is_in_class) {
    return Constant(constants_, Peek<uint16_t>(constants_ + constants.source_file_index));
  }
  // That index is into the class's current pool, which a redefined method does not have. The two
  // change at a safepoint, during which a thread in native code keeps running.
  if (Peek<uintptr_t>(holder() + constants.class_constants) != constants_) return {};
  const auto index = Peek<uint16_t>(holder() + constants.source_file_index);
  __atomic_thread_fence(__ATOMIC_ACQUIRE);
  if (Peek<uintptr_t>(holder() + constants.class_constants) != constants_) return {};
  return Constant(constants_, index);
}

int MethodMetadata::LineAt(intptr_t bytecode_index) const {
  constexpr uint8_t kHasLineTable = 1;
  constexpr uint8_t kLongEntry = 0xff;
  const auto code_size = Peek<uint16_t>(const_method_ + layout_.method.code_size);
  if (bytecode_index == -1) bytecode_index = 0;  // entering a synchronized method
  if ((Peek<uint8_t>(const_method_ + layout_.method.flags) & kHasLineTable) == 0 ||
      bytecode_index < 0 || bytecode_index >= code_size) {
    return 0;
  }

  // Entries are differences, in no particular order. The nearest start at or before the index wins.
  CompressedStream table(bytecodes() + code_size, layout_.varint_bias);
  int start = 0;
  int line = 0;
  int best_start = 0;
  int best_line = 0;
  while (const uint8_t entry = table.Byte()) {
    start += entry == kLongEntry ? table.Signed() : entry >> 3;
    line += entry == kLongEntry ? table.Signed() : entry & 7;
    if (start == bytecode_index) return line;
    if (start < bytecode_index && start >= best_start) {
      best_start = start;
      best_line = line;
    }
  }
  return best_line;
}

}  // namespace seep::jvm
