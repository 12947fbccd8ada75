// Reads HotSpot's generated code. Safe inside malloc for addresses on the calling thread's stack,
// since the JVM frees no code that is running. Takes no lock.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "interpose/base/system.h"
#include "jvm/agent/compressed_stream.h"
#include "jvm/agent/vm_layout.h"

namespace seep::jvm {

bool InInterpreter(const VmLayout& layout, uintptr_t pc);

// One method's activation within a compiled frame.
struct Scope {
  uintptr_t method = 0;
  int bytecode_index = 0;
  uint32_t caller = 0;  // the scope that this one is inlined into, or 0
};

class CodeBlob {
 public:
  static std::optional<CodeBlob> Find(const VmLayout& layout, uintptr_t pc);

  const char* name() const { return Load<const char*>(address_ + layout_.blob.name); }
  int frame_words() const { return Load<int>(address_ + layout_.blob.frame_size); }
  int upcall_frame_data() const { return Load<int>(address_ + layout_.blob.upcall_frame_data); }

  // The rest is for compiled methods.
  uintptr_t method() const { return Load<uintptr_t>(address_ + layout_.nmethod.method); }

  // A deoptimised frame returns to a handler, and keeps its real address in a slot of its own.
  bool IsDeoptHandler(uintptr_t pc) const {
    return pc == Locate(layout_.nmethod.deopt_handler) ||
           pc == Locate(layout_.nmethod.deopt_mh_handler);
  }
  int original_pc_slot() const { return Load<int>(address_ + layout_.nmethod.original_pc); }

  // The innermost scope of the call that returns to `pc`; 0 if there is none exactly there.
  uint32_t ScopeAt(uintptr_t pc) const;
  Scope ReadScope(uint32_t scope) const;

 private:
  CodeBlob(const VmLayout& layout, uintptr_t address) : layout_(layout), address_(address) {}

  uintptr_t Locate(const BlobPlace& place) const {
    return (place.pointer ? Load<uintptr_t>(address_ + *place.pointer) : address_) +
           (place.offset ? Load<int>(address_ + *place.offset) : 0);
  }

  const VmLayout& layout_;
  uintptr_t address_;
};

}  // namespace seep::jvm
