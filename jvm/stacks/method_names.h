// Turns a Java method into a frame, at the moment of the sample: later its class may be gone and
// its address another method's. For the same reason methods are known by their names alone.
//
// Safe inside malloc. Only the first sight of a name takes seep's lock.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <string_view>

#include "interpose/base/hash.h"
#include "jvm/vm/recorder.h"

namespace seep::jvm {

class MethodNames {
 public:
  // For the plumbing of lambdas and method handles, which Java's own stack traces leave out too.
  static constexpr uint32_t kHidden = format::Frame::kMaxId;

  // Returns the method's text, kHidden, or 0 if there is no room for it.
  uint32_t Intern(std::string_view class_name, std::string_view method,
                  std::string_view source_file) {
    const uint64_t hash = MixBytes(MixBytes(2, source_file), class_name) + MixBytes(1, method);
    std::atomic<uint64_t>& slot = cache_[hash % cache_.size()];
    const uint64_t entry = slot.load(std::memory_order_acquire);
    if ((entry ^ hash) >> format::Frame::kIdBits == 0) return entry & format::Frame::kMaxId;

    if (const auto watcher = watcher_.load(std::memory_order_acquire)) watcher(class_name);
    constexpr std::string_view kSeparator("\0", 1);
    const uint32_t text =
        IsHidden(class_name, method)
            ? kHidden
            : recorder->intern(format::TextKind::kJavaMethod,
                               {class_name, kSeparator, method, kSeparator, source_file});
    if (text != 0)
      slot.store((hash & ~uint64_t{format::Frame::kMaxId}) | text, std::memory_order_release);
    return text;
  }

  // Appends the frame unless it is hidden. Returns false if the stack is full.
  static bool Push(uint32_t text, int line, FrameBuffer& stack) {
    using format::Frame;
    return text == kHidden || stack.Push(text == 0 ? Frame(format::Marker::kTableFull)
                                                   : Frame(Frame::Kind::kJava, text, line));
  }

  void Clear() { recorder->wipe(&cache_, sizeof cache_); }

  // The watcher is called inside malloc, at least once for each class that a stack has.
  void Watch(void (*watcher)(std::string_view class_name)) { watcher_ = watcher; }

 private:
  static bool IsHidden(std::string_view class_name, std::string_view method);

  // The hash's high bits above the text's number.
  std::array<std::atomic<uint64_t>, 1 << 14> cache_{};
  std::atomic<void (*)(std::string_view)> watcher_{nullptr};
};

inline constinit MethodNames method_names;

}  // namespace seep::jvm
