// Reads the JVM's structures. A walk from a signal handler starts from guesses, so it first makes a
// trial in which no address is trusted.
#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <string_view>
#include <utility>

#include "interpose/base/system.h"
#include "interpose/platform/cpu.h"
#include "unwinder/thread_copy.h"

namespace seep::jvm {

// While one of these exists, Peek() on its thread asks the kernel before it reads. With a copy, it
// reads another thread through that, and so does any that is made meanwhile.
class CheckedReads {
 public:
  explicit CheckedReads(ThreadCopy* copy = nullptr)
      : outer_(current_), copy_(outer_ != nullptr ? outer_->copy_ : copy) {
    current_ = this;
  }
  CheckedReads(const CheckedReads&) = delete;
  CheckedReads& operator=(const CheckedReads&) = delete;
  ~CheckedReads() { current_ = outer_; }

  // Returns 0 if the address may not be read.
  template <typename T>
  static T Read(uintptr_t address) {
    if (current_ == nullptr) return Load<T>(address);
    T value{};
    return current_->Copy(address, &value, sizeof value) ? value : T{};
  }

  // The text is empty if it may not be read. One from a copy lasts only for the next few calls.
  static std::string_view ReadText(uintptr_t address, size_t bytes) {
    if (current_ != nullptr && current_->copy_ != nullptr)
      return current_->copy_->ReadText(address, bytes);
    const bool is_readable = current_ == nullptr || current_->Check(address, bytes);
    return {reinterpret_cast<const char*>(address), is_readable ? bytes : 0};
  }

  // Returns whether a read was refused since the last call.
  bool TakeRefusal() { return std::exchange(has_refused_, false); }

 private:
  [[gnu::noinline]] bool Copy(uintptr_t address, void* into, size_t bytes) {
    const bool is_readable =
        copy_ != nullptr ? copy_->Read(address, into, bytes) : Check(address, bytes);
    if (is_readable && copy_ == nullptr)
      std::memcpy(into, reinterpret_cast<const void*>(address), bytes);
    has_refused_ |= !is_readable;
    return is_readable;
  }

  [[gnu::noinline]] bool Check(uintptr_t address, size_t bytes) {
    for (uintptr_t page = PageOf(address); page <= PageOf(address + bytes - 1);
         page += PageBytes()) {
      uintptr_t& known = readable_[page / PageBytes() % readable_.size()];
      if (page == 0 || (known != page && !IsReadable(page))) break;
      known = page;
      if (page == PageOf(address + bytes - 1)) return true;
    }
    has_refused_ = true;
    return false;
  }

  static inline constinit thread_local CheckedReads* current_ = nullptr;
  CheckedReads* outer_;
  ThreadCopy* copy_;
  std::array<uintptr_t, 61> readable_{};
  bool has_refused_ = false;
};

// Returns 0 if the address may not be read.
template <typename T>
T Peek(uintptr_t address) {
  return CheckedReads::Read<T>(address);
}

}  // namespace seep::jvm
