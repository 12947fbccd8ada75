#include "report/verdict/page_faults.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

namespace seep {

std::optional<std::string> WhoTouched(const AttributedProfile& attributed,
                                      std::span<const Census::Range> ranges) {
  constexpr size_t kFewestFaults = 5;
  std::map<std::string, size_t> by_line;
  size_t all = 0;
  for (const Fault& fault : attributed.profile.faults) {
    const auto holds_it = [&](const Census::Range& range) {
      return fault.address >= range.start && fault.address < range.end;
    };
    if (fault.series >= attributed.attributions.size() || std::ranges::none_of(ranges, holds_it))
      continue;
    const Attribution& attribution = attributed.attributions[fault.series];
    if (attribution.path.empty()) continue;
    ++all;
    const Frame& frame = *attribution.stack[attribution.path[0]];
    if (frame.kind != FrameKind::kGap) ++by_line[frame.Describe()];
  }
  const auto most =
      std::ranges::max_element(by_line, {}, [](const auto& each) { return each.second; });
  if (most == by_line.end() || most->second < kFewestFaults) return std::nullopt;
  return fmt::format(
      "Its pages were first touched by {}, in {} of the {} page faults that were "
      "sampled at its addresses.",
      most->first, most->second, all);
}

}  // namespace seep
