#include "report/read/suppressions_reader.h"

#include "report/read/input_file.h"
#include "report/read/text_cursor.h"

namespace seep {

std::vector<Suppression> ReadSuppressions(const std::string& path) {
  constexpr size_t kMostPatterns = 100000;
  std::vector<Suppression> suppressions;
  InputFile file(path);
  while (const auto text = file.NextLine()) {
    if (text->starts_with('#')) continue;
    if (*text == "{") {
      throw file.ErrorAtLine(
          "this looks like Valgrind's format. Write one function or file a line");
    }
    TextCursor line(text->substr(0, std::min(text->find(" #"), text->find("\t#"))));
    const bool is_substring = !line.rest().starts_with("leak::") && line.Skip("leak:");
    std::string_view pattern = line.rest();
    if (pattern.size() > 1 && pattern.starts_with('"') && pattern.ends_with('"')) {
      pattern = pattern.substr(1, pattern.size() - 2);
    }
    if (pattern.find_first_not_of("^$") == std::string_view::npos) {
      throw file.ErrorAtLine("the pattern is empty");
    }
    if (suppressions.size() == kMostPatterns)
      throw file.ErrorAtLine("more than {} patterns, which is the limit", kMostPatterns);
    suppressions.push_back({std::string(pattern), is_substring});
  }
  return suppressions;
}

}  // namespace seep
