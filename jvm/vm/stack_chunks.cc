#include "jvm/vm/stack_chunks.h"

#include <algorithm>
#include <atomic>
#include <utility>

#include "interpose/base/system.h"
#include "jvm/vm/recorder.h"
#include "jvm/vm/vm_flags.h"

namespace seep::jvm {
namespace {

constexpr uintptr_t kWordBytes = sizeof(uintptr_t);

struct ChunkLayout {
  // These come from HotSpot's tables. Those named *_address locate static fields.
  uintptr_t mounted_thread, base_address, shift_address, klass_offset_address, instance_size;
  // These are offsets in Java objects. JDK 21 and 22 have `argument_words` in place of `bottom`.
  uintptr_t continuation, tail, parent, size, sp, bottom, argument_words, stack;
  bool is_compressed;
};

constinit ChunkLayout chunk_layout{};
constinit std::atomic<bool> knows_chunks{false};

uintptr_t ReferenceIn(uintptr_t object, uintptr_t offset) {
  if (object == 0) return 0;
  if (!chunk_layout.is_compressed) return Fetch<uintptr_t>(object + offset);
  const uintptr_t narrow = Fetch<uint32_t>(object + offset);
  return narrow == 0 ? 0
                     : Load<uintptr_t>(chunk_layout.base_address) +
                           (narrow << Load<int>(chunk_layout.shift_address));
}

// Initialising VirtualThread would start its scheduler.
jobject ClassUninitialised(JavaCalls java, const char* name) {
  return java.CallStatic(java.Class("java/lang/Class"), "forName",
                         "(Ljava/lang/String;ZLjava/lang/ClassLoader;)Ljava/lang/Class;",
                         java.Text(name), JNI_FALSE, jobject{});
}

}  // namespace

void FindStackChunks(const VmStructs& structs) {
  const auto of_oops = [&](std::string_view field, std::string_view older_field) {
    return structs.Field("CompressedOops", field)
        .value_or(structs.Field("CompressedOops", older_field).value_or(0));
  };
  chunk_layout = {structs.Field("JavaThread", "_vthread").value_or(0),
                  of_oops("_base", "_narrow_oop._base"), of_oops("_shift", "_narrow_oop._shift"),
                  structs.Field("java_lang_Class", "_klass_offset").value_or(0),
                  structs.Field("Klass", "_layout_helper").value_or(0)};
}

void LearnStackChunks(JavaCalls java) {
  ChunkLayout& found = chunk_layout;
  const Collector collector = CollectorInUse();
  if (knows_chunks || found.mounted_thread == 0 || found.base_address == 0 ||
      found.shift_address == 0 || found.klass_offset_address == 0 || found.instance_size == 0 ||
      collector == Collector::kZ || collector == Collector::kShenandoah)
    return;
  const LocalFrame frame(java);
  jobject unsafe = java.CallStatic(java.Class("jdk/internal/misc/Unsafe"), "getUnsafe",
                                   "()Ljdk/internal/misc/Unsafe;");
  const auto offset = [&](jobject type, const char* field) -> uintptr_t {
    if (type == nullptr) return 0;
    return java.CallLong(unsafe, "objectFieldOffset", "(Ljava/lang/Class;Ljava/lang/String;)J",
                         type, java.Text(field));
  };
  jobject chunk = ClassUninitialised(java, "jdk.internal.vm.StackChunk");
  found.continuation = offset(ClassUninitialised(java, "java.lang.VirtualThread"), "cont");
  found.tail = offset(ClassUninitialised(java, "jdk.internal.vm.Continuation"), "tail");
  found.parent = offset(chunk, "parent");
  found.size = offset(chunk, "size");
  found.sp = offset(chunk, "sp");
  found.bottom = offset(chunk, "bottom");
  found.argument_words = found.bottom != 0 ? 0 : offset(chunk, "argsize");
  if (found.continuation == 0 || found.tail == 0 || found.parent == 0 || found.size == 0 ||
      found.sp == 0 || found.bottom + found.argument_words == 0)
    return;
  // The stack follows the fields. The low bits of an instance's size are flags.
  const uintptr_t klass = java.CallLong(unsafe, "getLong", "(Ljava/lang/Object;J)J", chunk,
                                        jlong{Load<int>(found.klass_offset_address)});
  found.stack = Fetch<uint32_t>(klass + found.instance_size) & ~(kWordBytes - 1);
  found.is_compressed = UsesCompressedOops();
  knows_chunks = found.stack != 0;
}

StackChunks::StackChunks(uintptr_t thread) {
  if (thread == 0 || !knows_chunks) return;
  const auto mounted = Fetch<uintptr_t>(Load<uintptr_t>(thread + chunk_layout.mounted_thread));
  next_ = ReferenceIn(ReferenceIn(mounted, chunk_layout.continuation), chunk_layout.tail);
}

bool StackChunks::Next() {
  constexpr int kMostEmptyChunks = 8;
  for (int skipped = 0; next_ != 0 && skipped < kMostEmptyChunks; ++skipped) {
    const uintptr_t chunk = std::exchange(next_, ReferenceIn(next_, chunk_layout.parent));
    const uintptr_t size = Fetch<uint32_t>(chunk + chunk_layout.size);
    const uintptr_t bottom = chunk_layout.bottom != 0
                                 ? Fetch<uint32_t>(chunk + chunk_layout.bottom)
                                 : size - Fetch<uint32_t>(chunk + chunk_layout.argument_words);
    start_ = chunk + chunk_layout.stack;
    sp_ = start_ + Fetch<uint32_t>(chunk + chunk_layout.sp) * kWordBytes;
    end_ = start_ + bottom * kWordBytes;
    limit_ = start_ + size * kWordBytes;
    if (sp_ < end_) return end_ <= limit_;
  }
  return false;
}

bool StackChunks::Read(uintptr_t address, uintptr_t& word) {
  // A walk reads a few slots below each frame's link.
  constexpr uintptr_t kBehind = 8 * kWordBytes;
  if (address < start_ || address >= limit_ || address % kWordBytes != 0) return false;
  if (address - window_start_ >= window_size_) {
    window_start_ = std::max(start_, address - kBehind);
    window_size_ = recorder->copy_readable(window_start_, window_);
    if (address - window_start_ >= window_size_) return false;
  }
  word = Load<uintptr_t>(reinterpret_cast<uintptr_t>(&window_[address - window_start_]));
  return true;
}

}  // namespace seep::jvm
