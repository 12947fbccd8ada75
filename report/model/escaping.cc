#include "report/model/escaping.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cstring>

namespace seep {

std::string Printable(std::string_view text) {
  if (std::ranges::all_of(text, [](char c) { return c >= ' ' && c <= '~'; }))
    return std::string(text);
  // fmt escapes the strings in a list: ["..."].
  const std::string quoted = fmt::format("{}", std::array{text});
  std::string result;
  for (size_t at = 2; at + 2 < quoted.size(); ++at) {
    // There are no quotes around it any more, so these two need no escape.
    if (quoted[at] == '\\' && (quoted[at + 1] == '"' || quoted[at + 1] == '\\')) ++at;
    result += quoted[at];
  }
  return result;
}

std::string Clipped(std::string_view text, size_t most) {
  size_t characters = 0;
  size_t last = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    if ((text[at] & 0xC0) == 0x80) continue;  // within a character
    if (++characters > most) return std::string(text.substr(0, last)) + (most > 0 ? "…" : "");
    last = at;
  }
  return std::string(text);
}

std::string ShellQuoted(std::string_view text) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || std::strchr("_./+,:@%=-", c) != nullptr;
  };
  std::string word(text.starts_with('-') ? "./" : "");
  if (!text.empty() && std::ranges::all_of(text, is_plain)) return word.append(text);
  for (const char c : text) word += c == '\'' ? "'\\''" : std::string(1, c);
  return "'" + word + "'";
}

}  // namespace seep
