// The words that all formats share.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "report/model/report.h"

namespace seep {

std::string_view ConclusionKey(Verdict::Conclusion conclusion);
std::string_view FrameKindKey(FrameKind kind);
std::string_view LevelKey(Decision decision);  // as the page has it
std::string_view KindKey(Kind kind);
std::string_view ViewKey(ViewKind kind);
std::string ViewTitle(const View& view);

std::vector<std::string> TextsOf(const std::vector<Warning>& warnings);

// "812 MiB ±3%"
std::string AmountText(const Amount& amount);

// "3,180 blocks"; empty if the profile does not count them.
std::string BlocksText(const Amount& amount);
std::string CountedNoun(Kind kind);

inline constexpr size_t kSparklineWidth = 16;
std::string Sparkline(const std::vector<double>& curve, size_t width = kSparklineWidth);

}  // namespace seep
