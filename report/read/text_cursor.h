// Takes a line of text apart from left to right. Blanks between its parts do not matter.
#pragma once

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <string>
#include <string_view>

namespace seep {

inline constexpr std::string_view kBlanks = " \t";

inline std::string_view Trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(kBlanks), text.size()));
  return text.substr(0, text.find_last_not_of(kBlanks) + 1);
}

// Returns the text in quotes, and shortened, for an error message.
inline std::string Quoted(std::string_view text) {
  constexpr size_t kLongest = 60;
  return '"' + std::string(text.substr(0, kLongest)) + (text.size() > kLongest ? "...\"" : "\"");
}

class TextCursor {
 public:
  explicit TextCursor(std::string_view line) : rest_(Trimmed(line)) {}

  std::string_view rest() const { return rest_; }

  bool Skip(std::string_view expected) {
    if (!rest_.starts_with(expected)) return false;
    Advance(expected.size());
    return true;
  }

  std::string_view Word() {
    const std::string_view word = rest_.substr(0, rest_.find_first_of(kBlanks));
    Advance(word.size());
    return word;
  }

  bool Decimal(uint64_t& value) { return Number(value, 10); }
  bool Hexadecimal(uint64_t& value) {
    if (rest_.starts_with("0x") || rest_.starts_with("0X")) rest_.remove_prefix(2);
    return Number(value, 16);
  }

 private:
  bool Number(uint64_t& value, int base) {
    const auto [end, error] = std::from_chars(rest_.begin(), rest_.end(), value, base);
    if (error != std::errc()) return false;
    Advance(end - rest_.begin());
    return true;
  }

  void Advance(size_t count) { rest_ = Trimmed(rest_.substr(count)); }

  std::string_view rest_;
};

}  // namespace seep
