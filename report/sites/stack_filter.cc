#include "report/sites/stack_filter.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <regex.h>

#include <algorithm>
#include <array>
#include <cctype>

namespace seep {
namespace {

// A regular expression that also matches as plain text, so that any name can be pasted from a
// report.
class Pattern {
 public:
  explicit Pattern(const std::string& text)
      : text_(text), error_(regcomp(&compiled_, text.c_str(), REG_EXTENDED | REG_NOSUB)) {}
  Pattern(const Pattern&) = delete;
  Pattern& operator=(const Pattern&) = delete;
  ~Pattern() {
    if (error_ == 0) regfree(&compiled_);
  }

  std::string ErrorText() const {
    std::array<char, 200> text{};
    if (error_ != 0) regerror(error_, &compiled_, text.data(), text.size());
    return text.data();
  }
  bool Matches(const std::string& text) const {
    return !text.empty() &&
           (text.find(text_) != std::string::npos ||
            (error_ == 0 && regexec(&compiled_, text.c_str(), 0, nullptr, 0) == 0));
  }

 private:
  std::string text_;
  regex_t compiled_{};
  int error_;
};

// Returns for each series whether any of the patterns matches its stack.
std::vector<bool> MatchStacks(const AttributedProfile& attributed,
                              const std::vector<std::string>& patterns, std::string_view option,
                              std::vector<Warning>& warnings) {
  std::vector<bool> stacks(attributed.attributions.size());
  for (const std::string& text : patterns) {
    const Pattern pattern(text);
    const bool may_have_place =
        text.find(" (") != std::string::npos ||
        (text.find(':') != std::string::npos && std::isdigit(text.back() & 0xff) != 0);
    std::vector<bool> frames;
    frames.reserve(attributed.frames.all().size());
    for (const Frame& frame : attributed.frames.all()) {
      // Only the names of files are matched, because a folder is often named for the program and
      // would match every frame.
      frames.push_back(pattern.Matches(frame.function) || pattern.Matches(FileName(frame.file)) ||
                       pattern.Matches(frame.module_name) ||
                       (may_have_place && (frame.Describe() == text ||
                                           frame.Describe().ends_with("(" + text + ")"))));
    }
    bool is_used = false;
    for (size_t index = 0; index < stacks.size(); ++index) {
      const Attribution& each = attributed.attributions[index];
      if (std::ranges::any_of(
              each.stack,
              [&](const Frame* frame) { return frames[attributed.frames.IdOf(*frame)]; }) ||
          (text.starts_with("JVM: ") && each.jvm_purpose == text.substr(5))) {
        stacks[index] = is_used = true;
      }
    }
    if (!is_used)
      warnings.push_back({"unmatched", fmt::format("No frame matches {} {}.", option, text)});
  }
  return stacks;
}

}  // namespace

std::string CheckPattern(const std::string& pattern) {
  const bool may_be_name =
      pattern.find("operator") != std::string::npos || pattern.find("::{") != std::string::npos;
  return pattern.empty() ? "it is empty" : may_be_name ? "" : Pattern(pattern).ErrorText();
}

std::string DescribeFilters(const Filters& filters) {
  if (filters.focus.empty() && filters.ignore.empty()) return "";
  return fmt::format("Only stacks {}{}{}{}{} are shown.", filters.focus.empty() ? "" : "with ",
                     fmt::join(filters.focus, " or "),
                     filters.focus.empty() || filters.ignore.empty() ? "" : " and ",
                     filters.ignore.empty() ? "" : "without ", fmt::join(filters.ignore, " or "));
}

std::vector<Warning> FilterStacks(const Filters& filters, AttributedProfile& attributed) {
  std::vector<Warning> warnings;
  const std::vector<bool> wanted = MatchStacks(attributed, filters.focus, "--focus", warnings);
  const std::vector<bool> unwanted = MatchStacks(attributed, filters.ignore, "--ignore", warnings);
  for (size_t index = 0; index < wanted.size(); ++index) {
    attributed.is_filtered_out[index] =
        unwanted[index] || (!filters.focus.empty() && !wanted[index]);
  }
  return warnings;
}

bool AnyMatches(const std::vector<std::string>& patterns, const std::string& text) {
  return std::ranges::any_of(patterns,
                             [&](const auto& each) { return Pattern(each).Matches(text); });
}

}  // namespace seep
