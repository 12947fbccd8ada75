// The libc function behind a hook that is not an allocator's.
#pragma once

#include <atomic>

#include "interpose/base/dynamic_section.h"

namespace seep {

// The function is found at start-up, so that a call from a signal handler or a vfork child takes no
// lock. A call from a constructor that runs before seep's finds it then.
class RealFunction {
 public:
  constexpr explicit RealFunction(std::string_view symbol) : symbol_(symbol) {}

  const char* symbol() const { return symbol_.data(); }

  void* address() {
    if (address_.load(std::memory_order_relaxed) == nullptr) {
      address_ = FindFollowingDefinition(symbol_);
    }
    return address_.load(std::memory_order_relaxed);
  }

  // Binds to the definition that the loader has given the program, for when calls come by patching.
  void BindToFirst() { address_ = FindForeignDefinition(symbol_); }

  template <typename Result, typename... Args>
  Result Call(Args... args) {
    return reinterpret_cast<Result (*)(Args...)>(address())(args...);
  }

 private:
  std::string_view symbol_;
  std::atomic<void*> address_{nullptr};
};

}  // namespace seep
