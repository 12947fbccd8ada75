// Reads HotSpot's generated code. Safe inside malloc for addresses on the calling thread's stack,
// since the JVM frees no code that is running. Takes no lock.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "jvm/vm/compressed_stream.h"
#include "jvm/vm/peek.h"
#include "jvm/vm/vm_layout.h"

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

  bool NameStarts(std::string_view prefix) const;
  bool IsCompiledMethod() const;
  bool IsNativeMethod() const { return NameStarts("native nmethod"); }
  int frame_words() const { return Peek<int>(address_ + layout_.blob.frame_size); }
  int upcall_frame_data() const { return Peek<int>(address_ + layout_.blob.upcall_frame_data); }

  // The rest is for compiled methods.
  uintptr_t method() const { return Peek<uintptr_t>(address_ + layout_.nmethod.method); }

  // A deoptimised frame returns to a handler, and keeps its real address in a slot of its own.
  bool IsDeoptHandler(uintptr_t pc) const {
    return pc == Locate(layout_.nmethod.deopt_handler) ||
           pc == Locate(layout_.nmethod.deopt_mh_handler);
  }
  int original_pc_slot() const { return Peek<int>(address_ + layout_.nmethod.original_pc); }

  // Returns the innermost scope of the call that returns to `pc`; 0 if there is none exactly there.
  uint32_t ScopeAt(uintptr_t pc) const;
  // Returns the scope of the instruction at `pc`, which is the first that is recorded after it.
  uint32_t ScopeAround(uintptr_t pc) const;
  Scope ReadScope(uint32_t scope) const;

 private:
  CodeBlob(const VmLayout& layout, uintptr_t address) : layout_(layout), address_(address) {}

  // The first entry of the table of addresses that is not before `pc`, or 0.
  uintptr_t EntryFrom(uintptr_t pc) const;

  uintptr_t Locate(const BlobPlace& place) const {
    return (place.pointer ? Peek<uintptr_t>(address_ + *place.pointer) : address_) +
           (place.offset ? Peek<int>(address_ + *place.offset) : 0) +
           (place.short_offset ? Peek<uint16_t>(address_ + *place.short_offset) : 0);
  }

  const VmLayout& layout_;
  uintptr_t address_;
};

}  // namespace seep::jvm
