#include "report/write/wording/wording.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "report/model/units.h"

namespace seep {

std::string_view ConclusionKey(Verdict::Conclusion conclusion) {
  switch (conclusion) {
    case Verdict::Conclusion::kLeak:
      return "leak";
    case Verdict::Conclusion::kNoLeak:
      return "none";
    case Verdict::Conclusion::kUndecided:
      return "undecided";
    case Verdict::Conclusion::kTooShort:
      return "too_short";
    case Verdict::Conclusion::kBlind:
      return "blind";
  }
  return {};
}

std::string_view FrameKindKey(FrameKind kind) {
  constexpr std::array<std::string_view, 6> kKeys = {"allocator", "native", "java",
                                                     "gap",       "class",  "kernel"};
  return kKeys[static_cast<size_t>(kind)];
}

std::string_view LevelKey(Decision decision) {
  constexpr std::array<std::string_view, 4> kKeys = {"leak", "growing", "undecided", "steady"};
  return kKeys[static_cast<size_t>(decision)];
}

std::string_view KindKey(Kind kind) {
  if (const EventInfo* event = EventOfKind(kind)) return event->name;
  constexpr std::array<std::string_view, 12> kKeys = {
      "malloc", "mapping",     "file",      "thread",    "metaspace", "java_object",
      "pool",   "memory_file", "gc_tables", "other_jvm", "java_heap", "allocator"};
  return kKeys[static_cast<size_t>(kind)];
}

std::string CountedNoun(Kind kind) {
  if (const EventInfo* event = EventOfKind(kind)) return std::string(event->noun);
  switch (kind) {
    case Kind::kMalloc:
    case Kind::kPool:
      return "block";
    case Kind::kMemoryFile:
      return "file";
    case Kind::kThread:
      return "thread";
    case Kind::kJavaObject:
      return "object";
    default:
      return "mapping";
  }
}

std::string_view ViewKey(ViewKind kind) {
  constexpr std::array<std::string_view, 4> kKeys = {"leaks", "live", "peak", "allocated"};
  return kKeys[static_cast<size_t>(kind)];
}

std::vector<std::string> TextsOf(const std::vector<Warning>& warnings) {
  std::vector<std::string> texts;
  std::ranges::transform(warnings, std::back_inserter(texts), &Warning::text);
  return texts;
}

std::string AmountText(const Amount& amount) {
  const double percent = amount.value > 0 ? 100 * amount.Error() / amount.value : 0;
  return FormatBytes(amount.value) +
         (percent < 0.05 ? "" : fmt::format(" ±{:.0f}%", std::max(percent, 1.0)));
}

std::string BlocksText(const Amount& amount) {
  return amount.count < 0.5 && amount.value > 0 ? "" : FormatCount(amount.count, "block");
}

std::string ViewTitle(const View& view) {
  const Kind kind = view.stacks.empty() ? Kind::kMalloc : view.stacks[0].kind;
  if (view.event == Event::kSamples) return "Samples: " + FormatCount(view.total.value);
  if (!StaysLive(view.event)) {
    return fmt::format(
        "{}: {}", view.title,
        view.stacks.empty()
            ? "none"
            : FormatValue(view.total.value, InfoOf(view.event).unit) +
                  (view.total.count > 0 ? " in " + FormatCount(view.total.count, CountedNoun(kind))
                                        : ""));
  }
  const bool are_alike = std::ranges::all_of(
      view.stacks, [&](const View::Entry& entry) { return entry.kind == kind; });
  const bool has_count = are_alike && IsMadeOfBlocks(kind) && !BlocksText(view.total).empty();
  return fmt::format("{}: {}{}", view.title, AmountText(view.total),
                     has_count ? " in " + FormatCount(view.total.count, CountedNoun(kind)) : "");
}

std::string Sparkline(const std::vector<double>& curve, size_t width) {
  constexpr std::array kBars = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
  const double top = std::max(std::ranges::max(curve), 1.0);
  std::string line;
  for (size_t column = 1; column <= width; ++column) {
    const double bytes = curve[(column * curve.size() - 1) / width];
    line += kBars[std::lround(std::clamp(bytes / top, 0.0, 1.0) * (kBars.size() - 1))];
  }
  return line;
}

}  // namespace seep
