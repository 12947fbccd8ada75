#include "report/analyze/finding_filter.h"

#include <fmt/core.h>
#include <fmt/ranges.h>

#include <unordered_map>

#include "report/attribute/known_code.h"
#include "report/sites/sites.h"
#include "report/verdict/findings.h"
#include "report/verdict/site_finding.h"

namespace seep {
namespace {

constexpr size_t kMostNamed = 5;

class FindingFilter {
 public:
  FindingFilter(const AttributedProfile& attributed, const Filters& filters,
                const std::vector<Suppression>& suppressions, Verdict& verdict)
      : attributed_(attributed),
        filters_(filters),
        suppressions_(suppressions),
        verdict_(verdict) {}

  void Run() {
    const size_t leaks = verdict_.suspects.size();
    for (auto* findings : verdict_.Shown()) {
      std::erase_if(*findings, [this](Finding& finding) { return !Filter(finding); });
    }
    verdict_.filtered_leaks = leaks - verdict_.suspects.size();
    for (auto* findings : {&verdict_.suspects, &verdict_.undecided}) {
      std::erase_if(*findings, [this](Finding& finding) { return !Suppress(finding); });
    }
    RankSuspects(verdict_);
    WarnOfIdleSuppressions();
    verdict_.filter = DescribeFilters(filters_);
    using enum Verdict::Conclusion;
    if (verdict_.conclusion == kLeak || verdict_.conclusion == kUndecided) Conclude(verdict_);
    if (verdict_.conclusion == kNoLeak && !IsLongEnoughForVerdict(attributed_.curves.timeline()))
      verdict_.conclusion = kTooShort;
  }

 private:
  // Warns of the suppressions that match nothing, but only if a suspect remains. A known leak need
  // not show in every run, but beside a remaining one the pattern may be mistyped.
  void WarnOfIdleSuppressions() {
    std::vector<std::string_view> idle;
    for (const Suppression& each : suppressions_) {
      if (std::ranges::count(verdict_.suppressed, each.pattern, &Finding::suppression) == 0)
        idle.emplace_back(each.pattern);
    }
    if (idle.empty() || verdict_.suspects.empty()) return;
    const size_t named = std::min(idle.size(), kMostNamed);
    verdict_.warnings.push_back(
        {"unmatched",
         fmt::format("These suppressions match no leak: {}{}",
                     fmt::join(std::span(idle).first(named), ", "),
                     named < idle.size() ? fmt::format(" and {} more", idle.size() - named) : "")});
  }

  static Group GroupOf(const Site& site, SeriesIds members) {
    if (site.frame >= site.stack.size()) return {std::move(members)};
    return {std::move(members), site.stack[site.frame]->function_id};
  }

  // Evaluates the finding again with only these members. Returns whether it is still the same sort
  // of finding.
  bool Narrow(Finding& finding, SeriesIds members) const {
    if (members.size() == finding.series.size()) return true;
    if (members.empty()) return false;
    Finding part =
        EvaluateSite(attributed_, verdict_.memory, GroupOf(finding.site, std::move(members)));
    if (finding.explanation.cause != Cause::kNone) part.explanation = finding.explanation;
    part.decision = std::max(Decide(part), finding.decision);
    const bool stays =
        IsSuspect(finding.decision) ? IsSuspect(part.decision) : part.decision == finding.decision;
    if (!stays ||
        (part.held.value < attributed_.curves.timeline().smallest_leak && !part.evidence.is_lost))
      return false;
    finding = std::move(part);
    return true;
  }

  // Cuts a finding down to those of its series that `members` has, with the amounts that they had.
  void CutDown(Finding& finding, const SeriesIds& members) const {
    std::unordered_map<uint32_t, Amount> amounts;
    for (size_t at = 0; at < finding.series.size(); ++at)
      amounts[finding.series[at]] = finding.amounts[at];
    if (members.size() == finding.series.size()) return;
    finding.site = DescribeSite(attributed_, GroupOf(finding.site, members),
                                [&](uint32_t index) { return amounts[index]; });
    finding.series = members;
    finding.amounts.clear();
    finding.held = {};
    finding.count.reset();
    for (const uint32_t index : members) {
      finding.amounts.push_back(amounts[index]);
      finding.held += attributed_.series[index]->At(finding.last_tick).live;
    }
  }

  // This function and the next return whether the finding stays.
  bool Filter(Finding& finding) const {
    if (finding.series.empty()) {
      return (filters_.focus.empty() || AnyMatches(filters_.focus, finding.site.name)) &&
             !AnyMatches(filters_.ignore, finding.site.name);
    }
    SeriesIds members = finding.series;
    std::erase_if(members, [this](uint32_t index) { return attributed_.is_filtered_out[index]; });
    return Narrow(finding, std::move(members));
  }

  bool Suppress(Finding& finding) {
    for (const Suppression& suppression : suppressions_) {
      Finding silenced = finding;
      silenced.suppression = suppression.pattern;
      // A site that no frame names is matched by its description.
      if (finding.site.frame >= finding.site.stack.size() &&
          suppression.Matches(finding.site.name)) {
        verdict_.suppressed.push_back(std::move(silenced));
        return false;
      }
      SeriesIds matching = finding.series;
      SeriesIds others = Split(suppression, matching);
      if (matching.empty()) continue;
      const bool stays = Narrow(finding, std::move(others));
      if (stays) {
        silenced.bytes_per_second =
            std::max(0.0, silenced.bytes_per_second - finding.bytes_per_second);
      }
      CutDown(silenced, matching);
      verdict_.suppressed.push_back(std::move(silenced));
      if (!stays) return false;
    }
    return true;
  }

  // Keeps in `members` the series that the suppression matches, and returns the others.
  SeriesIds Split(const Suppression& suppression, SeriesIds& members) const {
    std::unordered_map<const Frame*, bool> known;
    const auto matches = [&](const Frame* frame) {
      const auto [entry, added] = known.try_emplace(frame);
      if (added) {
        const bool has_line = suppression.pattern.find(':') != std::string::npos;
        entry->second =
            suppression.Matches(frame->function) || suppression.Matches(frame->module_name) ||
            suppression.Matches(FileName(frame->file)) ||
            (has_line && suppression.Matches(frame->Describe())) ||
            (suppression.pattern.find('/') != std::string::npos &&
             (suppression.Matches(frame->file) || suppression.Matches(frame->module))) ||
            suppression.pattern == frame->Describe();
      }
      return entry->second;
    };
    SeriesIds others;
    std::erase_if(members, [&](uint32_t index) {
      if (std::ranges::any_of(attributed_.attributions[index].stack, matches)) return false;
      others.push_back(index);
      return true;
    });
    return others;
  }

  const AttributedProfile& attributed_;
  const Filters& filters_;
  const std::vector<Suppression>& suppressions_;
  Verdict& verdict_;
};

}  // namespace

void FilterFindings(const AttributedProfile& attributed, const Filters& filters,
                    const std::vector<Suppression>& suppressions, Verdict& verdict) {
  FindingFilter(attributed, filters, suppressions, verdict).Run();
}

}  // namespace seep
