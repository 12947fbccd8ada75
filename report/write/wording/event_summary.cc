#include "report/write/wording/event_summary.h"

#include <algorithm>
#include <map>
#include <string_view>
#include <utility>

namespace seep {
namespace {

std::vector<EventSummary::Function> TotalsByFunction(const View& view) {
  struct Tally {
    EventSummary::Function function;
    std::map<int, double> lines;
    const View::Entry* last = nullptr;  // recursion counts once
  };
  std::map<std::pair<std::string_view, std::string_view>, Tally> tallies;
  for (const View::Entry& entry : view.stacks) {
    for (bool is_leaf = true; const Frame* frame : *entry.stack) {
      if (frame->kind == FrameKind::kClass) continue;
      auto& [function, lines, last] = tallies[{frame->function, frame->module}];
      if (function.frame == nullptr) function.frame = frame;
      if (std::exchange(last, &entry) != &entry) function.in_all += entry.amount.value;
      if (!std::exchange(is_leaf, false)) continue;
      function.own += entry.amount.value;
      const double of_line = lines[frame->line] += entry.amount.value;
      if (of_line > lines[function.frame->line]) function.frame = frame;
    }
  }
  std::vector<EventSummary::Function> functions;
  functions.reserve(tallies.size());
  for (const auto& [name, tally] : tallies) functions.push_back(tally.function);
  std::ranges::stable_sort(functions, std::greater{}, [](const EventSummary::Function& function) {
    return std::pair(function.own, function.in_all);
  });
  return functions;
}

}  // namespace

EventSummary SummarizeEvent(const View& view) {
  std::map<std::string_view, double> threads;
  std::map<std::string_view, double> classes;
  std::map<std::string_view, double> gaps;
  double all = 0;
  double complete = 0;
  double java = 0;
  double complete_java = 0;
  for (const View::Entry& entry : view.stacks) {
    const Stack& stack = *entry.stack;
    const double value = entry.amount.value;
    threads[entry.thread] += value;
    if (stack[0]->kind == FrameKind::kClass) classes[stack[0]->function] += value;
    if (stack[0]->kind == FrameKind::kGap && stack[0]->function == kOwnTimeName) continue;
    all += value;
    const auto gap = std::ranges::find(stack, FrameKind::kGap, &Frame::kind);
    (gap == stack.end() ? complete : gaps[(*gap)->function]) += value;
    if (!ReachesJava(stack)) continue;
    java += value;
    complete_java += gap == stack.end() ? value : 0;
  }
  EventSummary summary{TotalsByFunction(view), SortedShares(threads), SortedShares(classes),
                       SortedShares(gaps)};
  if (!gaps.empty()) summary.complete_share = complete / all;
  if (java > 0) summary.complete_java_share = complete_java / java;
  return summary;
}

}  // namespace seep
