// Strings that need no heap.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>

#include "interpose/format/text.h"

namespace seep {

// A NUL-terminated string that drops what does not fit, and remembers that it did.
template <size_t kCapacity>
class FixedString {
 public:
  // At run time it touches only the first byte, since most strings stay far below their capacity.
  constexpr FixedString() {
    if (std::is_constant_evaluated()) bytes_ = {};
    bytes_[0] = '\0';
  }
  explicit FixedString(std::string_view text) { Append(text); }

  FixedString& Append(std::string_view text) {
    const size_t count = std::min(text.size(), kCapacity - 1 - size_);
    overflowed_ |= count < text.size();
    std::copy_n(text.data(), count, &bytes_[size_]);
    size_ += count;
    bytes_[size_] = '\0';
    return *this;
  }
  FixedString& Append(char c) { return Append(std::string_view(&c, 1)); }
  // Pads the number to `width` with leading zeroes.
  FixedString& AppendNumber(uint64_t number, size_t width = 1) {
    return AppendDigits(number, 10, width);
  }
  FixedString& AppendHex(uint64_t number) { return AppendDigits(number, 16, 8); }

  FixedString& Truncate(size_t size) {
    size_ = std::min(size, size_);
    bytes_[size_] = '\0';
    return *this;
  }

  FixedString& Clear() {
    overflowed_ = false;
    return Truncate(0);
  }

  std::string_view view() const { return {bytes_.data(), size_}; }
  const char* c_str() const { return bytes_.data(); }
  bool overflowed() const { return overflowed_; }

 private:
  FixedString& AppendDigits(uint64_t number, uint64_t base, size_t width) {
    std::array<char, 20> digits{};
    size_t first = digits.size();
    do {
      digits[--first] = "0123456789abcdef"[number % base];
    } while ((number /= base) != 0 || digits.size() - first < width);
    return Append({&digits[first], digits.size() - first});
  }

  size_t size_ = 0;
  bool overflowed_ = false;
  std::array<char, kCapacity> bytes_;
};

using Path = FixedString<4096>;

}  // namespace seep
