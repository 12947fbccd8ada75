#include "report/read/import/collapsed_reader.h"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <deque>

#include "report/model/demangle.h"
#include "report/model/flat_map.h"
#include "report/model/short_name.h"
#include "report/read/import/import_builder.h"
#include "report/read/limits.h"
#include "report/read/text_cursor.h"

namespace seep {
namespace {

constexpr double kLargestValue = 1e18;

// Splits off the last word, if it is a number such as 12 or 1.5e3.
std::optional<double> CutValue(std::string_view& line) {
  const size_t blank = line.find_last_of(kBlanks);
  if (blank == std::string_view::npos) return std::nullopt;
  double value = 0;
  const auto [end, error] = std::from_chars(line.begin() + blank + 1, line.end(), value);
  if (error != std::errc() || end != line.end()) return std::nullopt;
  line = Trimmed(line.substr(0, blank));
  return value;
}

// Returns the thread's name if the frame is one such as "[main tid=123]" or "[tid=123]".
std::optional<std::string_view> ThreadIn(std::string_view frame) {
  const size_t id = frame.rfind("tid=");
  if (!frame.starts_with('[') || !frame.ends_with(']') || id == std::string_view::npos) {
    return std::nullopt;
  }
  return id == 1 ? frame.substr(1, frame.size() - 2) : Trimmed(frame.substr(1, id - 1));
}

// Returns whether the name is like "java/util/zip/Inflater.init", with slashes or dots. The capital
// of the class tells it from Go's "net/http.serve".
bool LooksLikeJava(std::string_view name) {
  const size_t method = name.rfind('.');
  if (method == std::string_view::npos || method == 0 || name.starts_with('/') ||
      name.ends_with(".cold") || name.find_first_of(" :(+") != std::string_view::npos) {
    return false;
  }
  const size_t type = name.find_last_of("./", method - 1) + 1;
  return name.find('$') < method || (std::isupper(static_cast<unsigned char>(name[type])) != 0 &&
                                     std::isdigit(static_cast<unsigned char>(name.back())) == 0);
}

class CollapsedReader {
 public:
  explicit CollapsedReader(InputFile& file) : file_(file) {}

  Profile Run(std::optional<EventSet> events) {
    ImportBuilder::Snapshot snapshot{file_.name()};
    size_t with_two_values = 0;
    while (const auto line = file_.NextLine()) {
      std::string_view stack = *line;
      const std::optional<double> bytes = CutValue(stack);
      if (line->starts_with('#') && (!bytes || line->starts_with("# "))) continue;
      if (!bytes || !(*bytes >= 0 && *bytes <= kLargestValue)) {
        throw file_.ErrorAtLine("{}expected \"root;caller;leaf BYTES\", and found {}",
                                snapshot.amounts.empty()
                                    ? "this is not a seep recording, a heap dump, a pprof file or "
                                      "collapsed stacks. For the last, seep "
                                    : "",
                                Quoted(line->substr(line->rfind(';') + 1)));
      }
      std::string_view leaf = stack.substr(stack.rfind(';') + 1);
      with_two_values += CutValue(leaf) ? 1 : 0;
      snapshot.amounts.push_back({SeriesOf(stack), {*bytes}});
      kStackLimit.Check(snapshot.amounts.size());
    }
    if (snapshot.amounts.empty()) throw Error("{} has no stacks in it", file_.name());
    if (with_two_values == snapshot.amounts.size()) {
      throw file_.ErrorAtLine(
          "each line ends in two numbers, as in a diff, or with a space within its number. Give "
          "stacks with one number each; seep diff compares two such files");
    }
    if (events ? !events->AnyStaysLive() : LooksLikeSamples(snapshot))
      TakeAsSamples(snapshot, events);
    return builder_.Finish({std::move(snapshot)});
  }

 private:
  // The format has no unit. Sizes are large, or multiples of a word, and often end in malloc.
  bool LooksLikeSamples(const ImportBuilder::Snapshot& snapshot) {
    constexpr double kFewBytes = 512;
    const Profile& profile = builder_.profile();
    const auto is_count = [&](const ImportBuilder::SeriesAmounts& each) {
      const Location& leaf =
          profile.locations[profile.nodes[profile.series[each.series].leaf].location];
      const std::string name = leaf.positions.empty() ? "" : leaf.positions[0].function;
      const bool allocates = name.find("alloc") != std::string::npos ||
                             name.starts_with("operator new") || name.ends_with("[]");
      return each.live.value < kFewBytes && std::fmod(each.live.value, 8) != 0 && !allocates;
    };
    return 2 * std::ranges::count_if(snapshot.amounts, is_count) > std::ssize(snapshot.amounts);
  }

  void TakeAsSamples(ImportBuilder::Snapshot& snapshot, std::optional<EventSet> events) {
    builder_.CountOnly(Event::kSamples);
    Profile& profile = builder_.profile();
    for (Series& series : profile.series) series.resource = InfoOf(Event::kSamples).resource;
    for (auto& [series, live, allocated] : snapshot.amounts) {
      allocated = {live.value, live.value};
      live = {};
    }
    if (events) return;
    profile.warnings.push_back(
        {"unit_guessed",
         "Collapsed stacks do not say what they count. These numbers are small, so "
         "they are taken for samples. If they are bytes, add -e memory."});
  }

  uint32_t SeriesOf(std::string_view text) {
    stack_.clear();
    std::optional<std::string_view> thread;
    for (size_t start = 0, end = 0; start < text.size(); start = end + 1) {
      end = std::min(text.find(';', start), text.size());
      const std::string_view frame = Trimmed(text.substr(start, end - start));
      if (start == 0) thread = ThreadIn(frame);
      if (frame.empty() || (start == 0 && thread)) continue;
      auto known = locations_.find(frame);
      if (known == locations_.end()) {
        known = locations_.emplace(names_.emplace_back(frame), AddLocation(frame)).first;
      }
      stack_.push_back(known->second);
    }
    if (stack_.size() > kMaxStackDepth) {
      throw file_.ErrorAtLine("the stack has more than {} frames", kMaxStackDepth);
    }
    std::ranges::reverse(stack_);
    return builder_.SeriesOf(stack_, thread.value_or(""));
  }

  uint32_t AddLocation(std::string_view text) {
    const size_t nowhere = builder_.ModuleAt("");
    TextCursor number(text);
    if (uint64_t address = 0;
        text.starts_with("0x") && number.Hexadecimal(address) && number.rest().empty()) {
      return builder_.LocationAt(nowhere, address);
    }
    // async-profiler marks compiled, inlined and interpreted Java frames, and the kernel's.
    const bool is_marked =
        text.size() > 4 && text.substr(text.size() - 4, 2) == "_[" && text.ends_with(']');
    std::string name(is_marked ? text.substr(0, text.size() - 4) : text);
    Location location{FrameKind::kNative, nowhere};
    if (is_marked ? !text.ends_with("k]") : LooksLikeJava(name)) {
      location.kind = FrameKind::kJava;
      std::ranges::replace(name, '/', '.');
    } else if (name.starts_with('[') && name.ends_with(']')) {
      location.kind = FrameKind::kGap;
    } else if (name.starts_with("_Z")) {
      name = ShortName(Demangle(name));
    }
    location.positions = {{name}};
    location.is_verbatim = true;
    return builder_.AddLocation(std::move(location));
  }

  InputFile& file_;
  ImportBuilder builder_{"file of collapsed stacks"};
  std::deque<std::string> names_;
  FlatMap<std::string_view, uint32_t> locations_;
  std::vector<uint32_t> stack_;
};

}  // namespace

Profile ReadCollapsed(InputFile& file, std::optional<EventSet> events) {
  return CollapsedReader(file).Run(events);
}

}  // namespace seep
