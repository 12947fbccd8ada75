#include "report/read/import/perf_map.h"

#include <algorithm>

#include "report/read/input_file.h"
#include "report/read/limits.h"
#include "report/read/text_cursor.h"

namespace seep {
namespace {

// Returns the Java method that an entry names, if it names one. HotSpot writes "void
// com.shop.Codec.compress(byte[])", and perf-map-agent "Lcom/shop/Codec;::compress".
std::optional<std::string> JavaMethodIn(std::string_view text) {
  std::string name;
  const size_t type_end = text.find(";::");
  const size_t space = text.find(' ');
  const size_t open = text.find('(');
  if (text.starts_with('L') && type_end != std::string_view::npos) {
    name = fmt::format("{}.{}", text.substr(1, type_end - 1), text.substr(type_end + 3));
  } else if (text.ends_with(')') && space < open && open != std::string_view::npos) {
    name = text.substr(space + 1, open - space - 1);
  }
  if (name.find('.') == std::string::npos || name.find_first_of(" :") != std::string::npos) {
    return std::nullopt;
  }
  std::ranges::replace(name, '/', '.');
  return name;
}

}  // namespace

PerfMap::PerfMap(const std::string& path) : path_(path) {
  InputFile file(path);
  while (const auto text = file.NextLine()) {
    TextCursor line(*text);
    TextCursor start_word(line.Word());
    TextCursor size_word(line.Word());
    uint64_t start = 0;
    uint64_t size = 0;
    if (!start_word.Hexadecimal(start) || !size_word.Hexadecimal(size) ||
        !start_word.rest().empty() || !size_word.rest().empty() || line.rest().empty()) {
      throw file.ErrorAtLine("expected \"START SIZE name\" in hexadecimal, and found {}",
                             Quoted(*text));
    }
    if (names_.size() == kNameLimit.most) kNameLimit.Refuse(path);
    lines_.Add(start, start + size, names_.size());
    names_.emplace_back(line.rest());
  }
  lines_.Sort();
}

void PerfMap::Symbolize(Profile& profile) const {
  bool is_of_use = false;
  for (Location& location : profile.locations) {
    if (location.kind != FrameKind::kNative || !location.positions.empty() ||
        !profile.modules[location.module].path.empty()) {
      continue;
    }
    // Code is freed and its place used again, so the later line is the better guess.
    std::optional<size_t> last;
    lines_.ForEach(location.address, [&](size_t line) { last = std::max(last.value_or(0), line); });
    if (!last) continue;
    const std::optional<std::string> method = JavaMethodIn(names_[*last]);
    location.positions = {{method.value_or(names_[*last])}};
    location.is_verbatim = true;
    if (method) location.kind = FrameKind::kJava;
    if (names_[*last] == "Interpreter") location.kind = FrameKind::kGap;
    is_of_use = true;
  }
  if (!is_of_use) {
    profile.warnings.push_back(
        {"no_names", fmt::format("The perf map {} names none of the unnamed frames. It may be of "
                                 "another process or run.",
                                 path_)});
  }
}

}  // namespace seep
