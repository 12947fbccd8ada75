#include "report/model/suppression.h"

#include <cctype>

namespace seep {
namespace {

bool IsWithinWord(std::string_view text, size_t at) {
  const auto is_letter = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  return at > 0 && at < text.size() && is_letter(text[at - 1]) && is_letter(text[at]);
}

}  // namespace

bool Suppression::Matches(std::string_view text) const {
  std::string_view rest = pattern;
  const bool from_start = rest.starts_with('^');
  const bool to_end = rest.ends_with('$');
  rest = rest.substr(from_start ? 1 : 0, rest.size() - (from_start ? 1 : 0) - (to_end ? 1 : 0));
  // The earliest place for each piece leaves the most room for those after it.
  for (size_t at = 0, pieces = 0;; ++pieces) {
    const std::string_view piece = rest.substr(0, rest.find('*'));
    const bool is_last = piece.size() == rest.size();
    const auto fits = [&](size_t start) {
      const size_t end = start + piece.size();
      const bool starts_well = from_start ? start == 0 : is_substring || !IsWithinWord(text, start);
      const bool ends_well = to_end ? end == text.size() : is_substring || !IsWithinWord(text, end);
      return (pieces > 0 || starts_well) && (!is_last || ends_well);
    };
    for (at = text.find(piece, at); at != std::string_view::npos && !fits(at);) {
      at = text.find(piece, at + 1);
    }
    if (at == std::string_view::npos || is_last) return at != std::string_view::npos;
    at += piece.size();
    rest.remove_prefix(piece.size() + 1);
  }
}

}  // namespace seep
