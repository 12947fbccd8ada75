// Text without the heap.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace seep {

// A NUL-terminated string that drops what does not fit, and remembers that it did.
template <size_t kCapacity>
class FixedString {
 public:
  constexpr FixedString() = default;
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
  // With zeroes in front, up to `width`.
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

  std::array<char, kCapacity> bytes_{};
  size_t size_ = 0;
  bool overflowed_ = false;
};

using Path = FixedString<4096>;

// These stand in for substr, which can throw and so needs the C++ runtime.
constexpr std::string_view First(std::string_view text, size_t count) {
  return {text.data(), std::min(count, text.size())};
}
constexpr std::string_view From(std::string_view text, size_t start) {
  text.remove_prefix(std::min(start, text.size()));
  return text;
}
constexpr std::string_view BaseName(std::string_view path) {
  return From(path, path.rfind('/') + 1);
}

// Takes what comes before the separator, and the separator, off the front of `text`.
constexpr std::string_view TakeUntil(std::string_view& text, char separator) {
  const std::string_view taken = First(text, text.find(separator));
  text = From(text, taken.size() + 1);
  return taken;
}

// Takes a decimal number, and the separator after it, off the front of `text`.
constexpr uint64_t TakeNumber(std::string_view& text) {
  uint64_t number = 0;
  size_t length = 0;
  for (; length < text.size() && text[length] >= '0' && text[length] <= '9'; ++length) {
    number = number * 10 + (text[length] - '0');
  }
  text = From(text, length + 1);
  return number;
}

}  // namespace seep
