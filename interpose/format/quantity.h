// Sizes as people type them. The guest and the tool share this, so a variable and its flag agree.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string_view>

namespace seep::format {

// "4096", "512k", "1.5MiB", "2 GB". Every unit is a power of 1024, as in JVM flags.
constexpr std::optional<uint64_t> ParseSize(std::string_view text) {
  const auto take = [&text](char lower_case) {
    if (text.empty()) return false;
    const char c = text.front();
    if ((c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c) != lower_case) return false;
    text.remove_prefix(1);
    return true;
  };
  const auto skip_blanks = [&take] {
    while (take(' ') || take('\t') || take('\r')) {
    }
  };
  const auto at_digit = [&text] { return !text.empty() && text[0] >= '0' && text[0] <= '9'; };

  skip_blanks();
  if (!at_digit()) return std::nullopt;
  double value = 0;
  for (; at_digit(); text.remove_prefix(1)) value = value * 10 + (text[0] - '0');
  const bool has_fraction = take('.');
  if (has_fraction) {
    if (!at_digit()) return std::nullopt;
    for (double place = 10; at_digit(); text.remove_prefix(1), place *= 10) {
      value += (text[0] - '0') / place;
    }
  }
  skip_blanks();
  double unit = 1;
  for (double scale = 1024; const char letter : std::string_view("kmgt")) {
    if (unit == 1 && take(letter)) unit = scale;
    scale *= 1024;
  }
  if (unit > 1) take('i');
  take('b');
  skip_blanks();
  if (!text.empty() || (has_fraction && unit == 1) || value * unit > 0x1p62) return std::nullopt;
  return static_cast<uint64_t>(value * unit);
}

inline constexpr uint64_t kMaxInterval = uint64_t{1} << 30;

}  // namespace seep::format
