// The frames of one stack while it is being taken, leaf first.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>

#include "interpose/format/frame.h"

namespace seep {

class FrameBuffer {
 public:
  static constexpr uint32_t kMaxDepth = 1000;

  // Returns false when the buffer is full. There is always room left for End().
  [[nodiscard]] bool Push(format::Frame frame) {
    if (size_ >= kMaxDepth) return false;
    frames_[size_++] = frame;
    return true;
  }
  void End(format::Marker marker) {
    if (size_ <= kMaxDepth) frames_[size_++] = format::Frame(marker);
  }
  // If the buffer is full, the outermost frame gives way.
  void Prepend(format::Frame frame) {
    const bool is_full = size_ == frames_.size();
    if (!is_full) ++size_;
    std::copy_backward(frames_.data(), &frames_[size_ - 1], frames_.data() + size_);
    frames_[0] = frame;
    if (is_full) frames_.back() = format::Frame(format::Marker::kTooDeep);
  }
  void Truncate(uint32_t size) { size_ = size; }
  void Erase(uint32_t first, uint32_t end) {
    size_ = std::copy(&frames_[end], frames_.data() + size_, &frames_[first]) - frames_.data();
  }

  uint32_t size() const { return size_; }
  std::span<const format::Frame> frames() const { return {frames_.data(), size_}; }

 private:
  uint32_t size_ = 0;
  std::array<format::Frame, kMaxDepth + 1> frames_{};
};

}  // namespace seep
