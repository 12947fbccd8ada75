#include "report/write/wording/evidence_wording.h"

#include <fmt/core.h>

#include <array>

#include "report/model/units.h"
#include "report/write/wording/reference_wording.h"
#include "report/write/wording/wording.h"

namespace seep {
namespace {

struct TrendWords {
  std::string_view key;
  std::string_view text;
};
constexpr auto kTrends = std::to_array<TrendWords>({
    {"growing", "keeps growing"},
    {"slowing", "slowing down"},
    {"grew_lately", "grew only lately"},
    {"paused", "grew, then paused"},
    {"uneven", "may be noise"},
    {"start_up", "allocated at start-up"},
    {"level", "stays level"},
    {"levelled", "filled up, then level"},
    {"stepped", "stepped up, then level"},
    {"cyclic", "rises and falls"},
    {"shrinking", "has shrunk"},
});

struct CauseWords {
  std::string_view key;
  std::string_view certain;
  std::string_view possible;
};
constexpr auto kCauses = std::to_array<CauseWords>({
    {},
    {"load", "follows the load"},
    {"replacing", "replaces other memory", "may only be turnover"},
    {"garbage", "awaits a collection", "may be garbage"},
    {"warm_up", "JVM warm-up", "may be JVM warm-up"},
    {"address_space", "mapped, not resident"},
    {"bounded", "bounded by its size", "may be bounded"},
    {"java_heap", "bounded by -Xmx", "may have run out"},
    {"retained", "free, but not returned", "may not be a leak"},
});

std::string Plural(const Finding& finding) { return CountedNoun(finding.site.kind) + "s"; }

std::string When(const Finding& finding, const Verdict& verdict) {
  return finding.since_seconds > 0
             ? fmt::format("from {} on", verdict.clock.FormatTime(finding.since_seconds))
             : "all through the run";
}

std::string LostSentence(const Finding& finding) {
  if (finding.site.references.empty())
    return "An inspection of memory found blocks of it to which no live pointer leads.";
  const double share = LostShare(finding.site);
  return fmt::format("A scan of memory found no live pointer to {} of the {} that it held then.",
                     share < 1 ? FormatShare(share) : "any",
                     FormatBytes(ScannedBytes(finding.site)));
}

std::string CollectionsSentence(const Finding& finding) {
  const auto [all, full] = *finding.evidence.collections;
  if (full > 0)
    return fmt::format("It kept growing through {}.", FormatCount(full, "full garbage collection"));

  const bool is_held = finding.site.holder && finding.site.holder->root == Holder::Root::kJava;
  return fmt::format("It kept growing through {}, though none was a full one{}",
                     FormatCount(all, "garbage collection"),
                     finding.evidence.is_unclosed || is_held
                         ? "."
                         : ", so it may be garbage in the old generation. To tell, run jcmd PID "
                           "GC.run while recording.");
}

std::string GrowthSentence(const Finding& finding, const Verdict& verdict) {
  const double freed = finding.evidence.freed_bytes;
  const std::string gain =
      finding.bytes_per_second == 0
          ? "Its number of mappings has grown"
          : fmt::format("It has gained {}", FormatBytes(finding.site.amount.value));
  if (finding.series.empty() || !verdict.knows_frees || finding.bytes_per_second == 0)
    return fmt::format("{}, {}.", gain, When(finding, verdict));
  return fmt::format("{}, {}, {}.", gain, When(finding, verdict),
                     freed < 1 ? "and was never seen to free anything"
                               : fmt::format("and has freed another {}", FormatBytes(freed)));
}

std::string_view UndecidedSentence(Trend trend) {
  switch (trend) {
    case Trend::kSlowing:
      return "It gains less in each quarter of the run than in the one before, like a cache that "
             "is filling up. Record for longer to be sure.";
    case Trend::kGrewLately:
      return "It grew near the end of the run, for too short a time to show a trend. Record for "
             "longer.";
    case Trend::kPaused:
      return "It has stopped growing, but too recently to rule out a leak. Record for longer.";
    case Trend::kUneven:
      return "It ends higher than it began, but by no more than its ups and downs or the sampling "
             "error could explain. Record for longer.";
    default:
      return "";
  }
}

}  // namespace

std::vector<std::string_view> EvidenceKeys(const Evidence& evidence) {
  std::vector<std::string_view> keys;
  if (evidence.is_lost) keys.emplace_back("lost");
  if (evidence.is_unclosed) keys.emplace_back("unclosed");
  if (evidence.outlived) keys.emplace_back("outlives");
  if (evidence.has_growth) keys.emplace_back("growth");
  return keys;
}

std::vector<std::string> ReasonSentences(const Finding& finding, const Verdict& verdict) {
  const Evidence& evidence = finding.evidence;
  std::vector<std::string> sentences;
  if (IsSuspect(finding.decision)) {
    if (evidence.is_lost) sentences.push_back(LostSentence(finding));
    if (evidence.outlived) {
      sentences.push_back(
          fmt::format("{} of its {} are freed within {}; the other {}, allocated {}, never are.",
                      FormatShare(evidence.outlived->freed_share), Plural(finding),
                      FormatDuration(evidence.outlived->horizon),
                      FormatBytes(finding.site.amount.value), When(finding, verdict)));
    } else if (evidence.has_growth) {
      sentences.push_back(GrowthSentence(finding, verdict));
    }
    if (evidence.is_unclosed && evidence.abandoned_bytes > 0) {
      sentences.push_back(
          fmt::format("The Java objects of {} of them have been garbage collected, so nothing can "
                      "release those any more.",
                      FormatBytes(evidence.abandoned_bytes)));
    } else if (evidence.is_unclosed) {
      sentences.emplace_back(finding.site.kind == Kind::kThread
                                 ? "Most of these threads have ended, and were never joined."
                                 : "These must be closed or released, and have not been.");
    }
    if (evidence.collections && evidence.collections->all > 0)
      sentences.push_back(CollectionsSentence(finding));
  } else if (finding.decision == Decision::kUndecided &&
             finding.explanation.cause == Cause::kNone) {
    sentences.emplace_back(UndecidedSentence(finding.trend));
  }
  if (!finding.explanation.sentence.empty()) sentences.push_back(finding.explanation.sentence);
  if (finding.decision == Decision::kGrowing && IsLostByInspection(finding.site)) {
    sentences.emplace_back(
        "An inspection found no path to most of it, so it is a leak unless the program encodes its "
        "pointers. Look for a missing free or delete.");
  } else if (finding.decision == Decision::kGrowing && !finding.series.empty()) {
    const bool can_scan = finding.site.kind == Kind::kMalloc && finding.site.references.empty() &&
                          !finding.site.holder && verdict.knows_frees;
    sentences.push_back(
        fmt::format("That is a leak, or a {} that is not full yet. To tell, look for a limit on "
                    "{}, or record until it should have been reached{}.",
                    finding.site.kind == Kind::kThread ? "pool" : "cache",
                    finding.site.kind == Kind::kThread ? "these threads" : "what holds it",
                    can_scan ? "; --references shows what holds it" : ""));
  }
  return sentences;
}

std::string ShapeKey(const Finding& finding) {
  const Explanation& explanation = finding.explanation;
  if (explanation.cause == Cause::kNone)
    return std::string(kTrends[static_cast<size_t>(finding.trend)].key);
  return fmt::format("{}{}", explanation.is_certain ? "" : "may_be_",
                     kCauses[static_cast<size_t>(explanation.cause)].key);
}

std::string_view ShapeText(const Finding& finding) {
  const Explanation& explanation = finding.explanation;
  if (explanation.cause == Cause::kNone) return kTrends[static_cast<size_t>(finding.trend)].text;
  const CauseWords& words = kCauses[static_cast<size_t>(explanation.cause)];
  return explanation.is_certain ? words.certain : words.possible;
}

}  // namespace seep
