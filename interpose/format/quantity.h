// Sizes and durations as people type them. The guest and the tool share this, so a variable and its
// flag agree.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

namespace seep::format {

class TypedText {
 public:
  constexpr explicit TypedText(std::string_view text) : text_(text) {}

  // Takes the word off the front, in either case.
  constexpr bool Take(std::string_view word) {
    const auto lower = [](char c) { return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c; };
    if (text_.size() < word.size()) return false;
    for (size_t at = 0; at < word.size(); ++at) {
      if (lower(text_[at]) != lower(word[at])) return false;
    }
    text_.remove_prefix(word.size());
    return true;
  }

  constexpr void SkipBlanks() {
    while (Take(" ") || Take("\t") || Take("\r")) {
    }
  }

  constexpr std::optional<double> TakeNumber() {
    if (!AtDigit()) return std::nullopt;
    double value = 0;
    for (; AtDigit(); text_.remove_prefix(1)) value = value * 10 + (text_[0] - '0');
    had_fraction_ = Take(".");
    if (had_fraction_ && !AtDigit()) return std::nullopt;
    for (double place = 10; had_fraction_ && AtDigit(); text_.remove_prefix(1), place *= 10) {
      value += (text_[0] - '0') / place;
    }
    SkipBlanks();
    return value;
  }

  constexpr bool had_fraction() const { return had_fraction_; }
  constexpr bool AtEnd() {
    SkipBlanks();
    return text_.empty();
  }

 private:
  constexpr bool AtDigit() const { return !text_.empty() && text_[0] >= '0' && text_[0] <= '9'; }

  std::string_view text_;
  bool had_fraction_ = false;
};

// "4096", "512k", "1.5MiB", "2 GB". Every unit is a power of 1024, as in JVM flags.
constexpr std::optional<uint64_t> ParseSize(std::string_view text) {
  TypedText typed(text);
  typed.SkipBlanks();
  const std::optional<double> value = typed.TakeNumber();
  if (!value) return std::nullopt;
  double unit = 1;
  for (double scale = 1024; const std::string_view letter : {"k", "m", "g", "t"}) {
    if (unit == 1 && typed.Take(letter)) unit = scale;
    scale *= 1024;
  }
  if (unit > 1) typed.Take("i");
  typed.Take("b");
  if (!typed.AtEnd() || (typed.had_fraction() && unit == 1) || *value * unit > 0x1p62) {
    return std::nullopt;
  }
  return static_cast<uint64_t>(*value * unit);
}

// A whole number from 1 on.
constexpr std::optional<uint64_t> ParseCount(std::string_view text) {
  TypedText typed(text);
  typed.SkipBlanks();
  const double value = typed.TakeNumber().value_or(0);
  const bool is_count = value >= 1 && value <= 0x1p32 && !typed.had_fraction() && typed.AtEnd();
  return is_count ? std::optional(static_cast<uint64_t>(value)) : std::nullopt;
}

// "90", "7800ms", "1h30m", "1.5 hours", in seconds. A number without a unit must stand alone.
constexpr std::optional<double> ParseDuration(std::string_view text) {
  struct Unit {
    std::string_view name;
    double seconds;
  };
  // A name comes before those that it starts with.
  constexpr auto kUnits = std::to_array<Unit>({{"ms", 1e-3},
                                               {"minute", 60},
                                               {"min", 60},
                                               {"m", 60},
                                               {"second", 1},
                                               {"sec", 1},
                                               {"s", 1},
                                               {"hour", 3600},
                                               {"hr", 3600},
                                               {"h", 3600},
                                               {"day", 86400},
                                               {"d", 86400}});
  constexpr double kLongest = 100 * 365 * 86400.0;
  TypedText typed(text);
  double seconds = 0;
  bool is_first = true;
  for (typed.SkipBlanks(); is_first || !typed.AtEnd(); is_first = false) {
    const std::optional<double> value = typed.TakeNumber();
    if (!value) return std::nullopt;
    const auto* unit = kUnits.begin();
    while (unit != kUnits.end() && !typed.Take(unit->name)) ++unit;
    if (unit == kUnits.end() && !(is_first && typed.AtEnd())) return std::nullopt;
    if (unit != kUnits.end() && unit->name.size() > 1 && unit->name != "ms") typed.Take("s");
    seconds += *value * (unit == kUnits.end() ? 1 : unit->seconds);
  }
  return seconds <= kLongest ? std::optional(seconds) : std::nullopt;
}

}  // namespace seep::format
