// The keys and phrases that all formats share.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "report/model/report.h"

namespace seep {

// These keys are part of the JSON and of the page's data.
std::string_view ConclusionKey(Verdict::Conclusion conclusion);
std::string_view FrameKindKey(FrameKind kind);
std::string_view LevelKey(Decision decision);  // as the page has it
std::string_view KindKey(Kind kind);
std::string_view ViewKey(ViewKind kind);
std::string ViewTitle(const View& view);

std::vector<std::string> TextsOf(const std::vector<Warning>& warnings);

// Returns a size with its error, such as "812 MiB ±3%".
std::string AmountText(const Amount& amount);

// Returns a text such as "3,180 blocks", or an empty one if the profile does not count blocks.
std::string BlocksText(const Amount& amount);
// Returns what an amount of that kind counts, such as "block".
std::string CountedNoun(Kind kind);

inline constexpr size_t kSparklineWidth = 16;
std::string Sparkline(const std::vector<double>& curve, size_t width = kSparklineWidth);

}  // namespace seep
