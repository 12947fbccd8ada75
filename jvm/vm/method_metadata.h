// Reads a Method's names and lines. Safe inside malloc for a method on the calling thread's stack,
// whose class cannot be unloaded. Takes no lock.
#pragma once

#include <cstdint>
#include <string_view>

#include "jvm/vm/peek.h"
#include "jvm/vm/vm_layout.h"

namespace seep::jvm {

class MethodMetadata {
 public:
  MethodMetadata(const VmLayout& layout, uintptr_t method)
      : layout_(layout),
        const_method_(Peek<uintptr_t>(method + layout.method.const_method)),
        constants_(Peek<uintptr_t>(const_method_ + layout.method.constants)) {}

  std::string_view name() const {
    return Constant(constants_, Peek<uint16_t>(const_method_ + layout_.method.name_index));
  }
  std::string_view class_name() const {
    return Text(Peek<uintptr_t>(holder() + layout_.constants.class_name));
  }
  std::string_view source_file() const;

  uintptr_t bytecodes() const { return const_method_ + layout_.method.header_size; }

  // Returns 0 if the line is not known, as for a native method.
  int LineAt(intptr_t bytecode_index) const;

 private:
  uintptr_t holder() const { return Peek<uintptr_t>(constants_ + layout_.constants.holder); }
  std::string_view Text(uintptr_t symbol) const {
    if (symbol == 0) return {};
    const auto length = Peek<uint16_t>(symbol + layout_.symbol.length);
    return length == 0 ? "" : CheckedReads::ReadText(symbol + layout_.symbol.body, length);
  }
  std::string_view Constant(uintptr_t pool, uint16_t index) const {
    if (index == 0) return {};
    return Text(Peek<uintptr_t>(pool + layout_.constants.header_size + index * sizeof(uintptr_t)));
  }

  const VmLayout& layout_;
  uintptr_t const_method_;
  uintptr_t constants_;
};

}  // namespace seep::jvm
