// Takes text apart without substr, which can throw and so needs the C++ runtime.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>

namespace seep {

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
