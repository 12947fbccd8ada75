// The colours of the static pictures, which are those of the page in light mode.
#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <string>

#include "report/write/chart/chart.h"

namespace seep {

using Colour = std::array<double, 3>;

inline constexpr Colour kNeutral = {221, 225, 231};
inline constexpr Colour kGrown = {246, 136, 120};
inline constexpr Colour kShrunk = {124, 177, 242};

inline std::string Blend(const Colour& colour, double strength) {
  std::string text = "#";
  for (size_t at = 0; at < colour.size(); ++at) {
    text += fmt::format(
        "{:02x}", std::lround(std::lerp(kNeutral[at], colour[at], std::clamp(strength, 0.0, 1.0))));
  }
  return text;
}

// Returns red or blue by the share of `whole` that has come or gone, and grey for a change within
// the sampling error.
inline std::string ColourOfChange(const Chart::Size& size, double whole) {
  const double change = std::abs(size.value());
  const bool is_clear = change > Amount{0, 0, size.variance}.Error();
  return Blend(size.value() > 0 ? kGrown : kShrunk, is_clear ? 0.2 + 0.8 * change / whole : 0);
}

inline std::string ColourOfKind(const Frame& frame) {
  if (frame.kind == FrameKind::kJava) return "#a5d9ae";
  if (frame.kind != FrameKind::kNative) return Blend(kNeutral, 0);
  return frame.IsInJvm() ? "#bcc6f0" : "#f7cb8c";
}

}  // namespace seep
