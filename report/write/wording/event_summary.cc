#include "report/write/wording/event_summary.h"

#include <algorithm>
#include <map>
#include <string_view>
#include <utility>

namespace seep {
namespace {

std::vector<Share> LongestFirst(const std::map<std::string_view, double>& totals) {
  std::vector<Share> shares;
  for (const auto& [name, nanos] : totals) {
    if (!name.empty()) shares.push_back({std::string(name), nanos});
  }
  std::ranges::stable_sort(shares, std::greater{}, &Share::bytes);
  return shares;
}

std::vector<TimeSummary::Function> TimeByFunction(const View& view) {
  struct Tally {
    TimeSummary::Function function;
    std::map<int, double> lines;
    const View::Entry* last = nullptr;  // recursion counts once
  };
  std::map<std::pair<std::string_view, std::string_view>, Tally> tallies;
  for (const View::Entry& entry : view.stacks) {
    for (bool is_leaf = true; const Frame* frame : *entry.stack) {
      if (frame->kind == FrameKind::kClass) continue;
      auto& [function, lines, last] = tallies[{frame->function, frame->module}];
      if (function.frame == nullptr) function.frame = frame;
      if (std::exchange(last, &entry) != &entry) function.in_all += entry.amount.bytes;
      if (!std::exchange(is_leaf, false)) continue;
      function.own += entry.amount.bytes;
      const double of_line = lines[frame->line] += entry.amount.bytes;
      if (of_line > lines[function.frame->line]) function.frame = frame;
    }
  }
  std::vector<TimeSummary::Function> functions;
  functions.reserve(tallies.size());
  for (const auto& [name, tally] : tallies) functions.push_back(tally.function);
  std::ranges::stable_sort(functions, std::greater{}, [](const TimeSummary::Function& function) {
    return std::pair(function.own, function.in_all);
  });
  return functions;
}

}  // namespace

TimeSummary SummarizeTime(const View& view) {
  std::map<std::string_view, double> threads;
  std::map<std::string_view, double> classes;
  std::map<std::string_view, double> gaps;
  double all = 0;
  double complete = 0;
  double java = 0;
  double complete_java = 0;
  for (const View::Entry& entry : view.stacks) {
    const Stack& stack = *entry.stack;
    const double nanos = entry.amount.bytes;
    threads[entry.thread] += nanos;
    if (stack[0]->kind == FrameKind::kClass) classes[stack[0]->function] += nanos;
    if (stack[0]->kind == FrameKind::kGap && stack[0]->function == kOwnTimeName) continue;
    all += nanos;
    const auto gap = std::ranges::find(stack, FrameKind::kGap, &Frame::kind);
    (gap == stack.end() ? complete : gaps[(*gap)->function]) += nanos;
    if (!ReachesJava(stack)) continue;
    java += nanos;
    complete_java += gap == stack.end() ? nanos : 0;
  }
  TimeSummary summary{TimeByFunction(view), LongestFirst(threads), LongestFirst(classes),
                      LongestFirst(gaps)};
  if (!gaps.empty()) summary.complete_share = complete / all;
  if (java > 0) summary.complete_java_share = complete_java / java;
  return summary;
}

}  // namespace seep
