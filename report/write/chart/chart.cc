#include "report/write/chart/chart.h"

#include <algorithm>

#include "report/model/escaping.h"
#include "report/write/wording/difference_wording.h"
#include "report/write/wording/headline.h"
#include "report/write/wording/wording.h"

namespace seep {

Chart::Size& Chart::Size::operator+=(const Size& other) {
  before += other.before;
  after += other.after;
  variance += other.variance;
  return *this;
}

Chart::Chart(const Report& report)
    : event(report.view().event),
      headline(Printable(Headline(report))),
      title(Printable(ViewTitle(report.view()))) {
  if (const View& view = report.view();
      InfoOf(event).is_periodic && InfoOf(event).unit != Unit::kCount && view.total.count > 0) {
    size_per_sample = view.total.value / view.total.count;
  }
  for (const View::Entry& entry : report.view().stacks) {
    Stack with_thread;
    if (report.is_by_thread) {
      const std::string name =
          "[" + std::string(entry.thread.empty() ? "no thread" : entry.thread) + "]";
      with_thread = *entry.stack;
      with_thread.push_back(
          &threads_.try_emplace(name, Frame{FrameKind::kGap, name}).first->second);
    }
    Add(report.is_by_thread ? with_thread : *entry.stack,
        {0, entry.amount.value, entry.amount.variance});
  }
  Sort();
}

Chart::Chart(const Difference& difference)
    : is_difference(true),
      event(difference.event),
      headline(Printable(Headline(difference))),
      title(ConclusionText(difference)) {
  for (const Change& change : difference.stacks) {
    Add(*change.stack, {change.before.value, change.after.value, change.variance});
  }
  Sort();
}

std::span<const uint32_t> Chart::CallersIn(const Path& path) const {
  std::span callers(path.functions);
  if (event == Event::kWall && callers.size() > 1 &&
      functions[callers.back()].frame->kind == FrameKind::kClass)
    return callers.first(callers.size() - 1);
  const auto only_allocates = [](const Frame& frame) {
    return frame.kind == FrameKind::kEntryPoint ||
           (frame.IsInJvm() && frame.function.starts_with("os::"));
  };
  while (StaysLive(event) && callers.size() > 1 && only_allocates(*functions[callers.back()].frame))
    callers = callers.first(callers.size() - 1);
  return callers;
}

std::string Chart::SizeText(const Size& size) const {
  const Unit unit = InfoOf(event).unit;
  return is_difference ? FormatChange(size.value(), unit) : FormatValue(size.value(), unit);
}

void Chart::Add(const Stack& stack, const Size& size) {
  total += size;
  Path& path = paths.emplace_back(Path{{}, size});
  path.functions.reserve(stack.size());
  for (auto frame = stack.rbegin(); frame != stack.rend(); ++frame) {
    auto [known, is_new_frame] = by_frame_.try_emplace(*frame);
    if (is_new_frame) {
      const auto [named, added] = by_name_.try_emplace((*frame)->function, functions.size());
      if (added) functions.push_back({Printable((*frame)->function), *frame});
      known.value() = named->second;
    }
    path.functions.push_back(known->second);
  }
}

void Chart::Sort() {
  std::ranges::sort(functions, {}, &Function::name);
  std::vector<uint32_t> places(functions.size());
  for (uint32_t place = 0; const Function& function : functions)
    places[by_frame_[function.frame]] = place++;
  for (Path& path : paths) {
    for (uint32_t& function : path.functions) function = places[function];
  }
  std::ranges::sort(paths, {}, &Path::functions);
  std::vector<Path> distinct;
  for (Path& path : paths) {
    if (!distinct.empty() && distinct.back().functions == path.functions) {
      distinct.back().size += path.size;
    } else {
      distinct.push_back(std::move(path));
    }
  }
  paths = std::move(distinct);
}

}  // namespace seep
