// HotSpot's variable-length integers, as in its debug information and line tables.
#pragma once

#include <cstdint>

#include "jvm/vm/peek.h"

namespace seep::jvm {

class CompressedStream {
 public:
  CompressedStream(uintptr_t start, uint8_t bias) : at_(start), bias_(bias) {}

  uint8_t Byte() { return Peek<uint8_t>(at_++); }

  uint32_t Unsigned() {
    constexpr uint8_t kLowestContinuing = 192;
    constexpr int kMaxBytes = 5;
    uint32_t sum = 0;
    for (int i = 0; i < kMaxBytes; ++i) {
      const uint8_t byte = Byte();
      sum += static_cast<uint32_t>(byte - bias_) << 6 * i;
      if (byte < kLowestContinuing) break;
    }
    return sum;
  }

  int32_t Signed() {
    const uint32_t zigzag = Unsigned();
    return static_cast<int32_t>(zigzag >> 1 ^ -(zigzag & 1));
  }

 private:
  uintptr_t at_;
  uint8_t bias_;
};

}  // namespace seep::jvm
