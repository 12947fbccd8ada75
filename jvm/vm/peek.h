// Reads the JVM's structures. A walk from a signal handler starts from guesses, so it first makes a
// trial in which no address is trusted.
#pragma once

#include <array>
#include <cstdint>
#include <utility>

#include "interpose/base/system.h"
#include "interpose/platform/cpu.h"

namespace seep::jvm {

// While one of these exists, Peek() on its thread asks the kernel before it reads.
class CheckedReads {
 public:
  CheckedReads() { current_ = this; }
  CheckedReads(const CheckedReads&) = delete;
  CheckedReads& operator=(const CheckedReads&) = delete;
  ~CheckedReads() { current_ = nullptr; }

  static bool MayRead(uintptr_t address, size_t bytes) {
    return current_ == nullptr || current_->Check(address, bytes);
  }

  // Returns whether a read was refused since the last call.
  bool TakeRefusal() { return std::exchange(has_refused_, false); }

 private:
  [[gnu::noinline]] bool Check(uintptr_t address, size_t bytes) {
    for (uintptr_t page = PageOf(address); page <= PageOf(address + bytes - 1);
         page += kPageBytes) {
      uintptr_t& known = readable_[page / kPageBytes % readable_.size()];
      if (page == 0 || (known != page && !IsReadable(page))) break;
      known = page;
      if (page == PageOf(address + bytes - 1)) return true;
    }
    has_refused_ = true;
    return false;
  }

  static inline constinit thread_local CheckedReads* current_ = nullptr;
  std::array<uintptr_t, 61> readable_{};
  bool has_refused_ = false;
};

// Returns 0 if the address may not be read.
template <typename T>
T Peek(uintptr_t address) {
  return CheckedReads::MayRead(address, sizeof(T)) ? Load<T>(address) : T{};
}

}  // namespace seep::jvm
