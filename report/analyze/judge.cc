#include "report/analyze/judge.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "report/analyze/caveats.h"
#include "report/analyze/garbage.h"
#include "report/analyze/known_code.h"
#include "report/analyze/remedies.h"
#include "report/analyze/resident.h"
#include "report/analyze/site_search.h"
#include "report/analyze/sites.h"
#include "report/analyze/trend.h"
#include "report/model/units.h"

namespace seep {
namespace {

constexpr double kMiB = 1 << 20;
constexpr size_t kCurvePoints = 64;

// A site is worth listing beside the leaks if it holds this share of the heap.
constexpr double kLargeShare = 0.02;
constexpr size_t kMostListed = 8;

// A JVM compiles, loads classes and sizes its collector's tables for minutes after it starts.
bool IsBeyondWarmUp(std::string_view purpose, const Finding& finding, double growth,
                    double seconds) {
  const bool is_caused_by_one_line = finding.site.frame < finding.site.stack.size();
  const bool is_bursty = purpose == known::kJitCompiler || purpose == known::kCollector;
  if (seconds >= 600) return growth >= 8 * kMiB;
  if (is_bursty) return seconds >= 60 && growth >= 64 * kMiB;
  return growth >= (is_caused_by_one_line ? 4 : 32) * kMiB;
}

class Judgement {
 public:
  explicit Judgement(const Subject& subject)
      : subject_(subject), profile_(subject.profile), timeline_(subject.curves.timeline()) {}

  Verdict Run() {
    verdict_.seconds = profile_.ticks.empty() ? 0 : profile_.ticks.back().seconds;
    verdict_.smallest_leak = timeline_.smallest_leak;
    verdict_.memory = SplitResidentMemory(subject_);
    using enum Verdict::Conclusion;
    if (!profile_.blind_spots.empty()) {
      verdict_.conclusion = kBlind;
    } else if (!IsLongEnoughToJudge(timeline_)) {
      verdict_.conclusion = StopsEarly(profile_) ? kBlind : kTooShort;
    } else {
      FindAll();
      const bool in_doubt = NoteGrowthElsewhere() || !verdict_.undecided.empty() ||
                            StopsEarly(profile_) || profile_.ticks.back().lost_samples > 0;
      verdict_.conclusion = !verdict_.suspects.empty() ? kLeak : in_doubt ? kUndecided : kNoLeak;
    }
    AddCaveats(subject_, verdict_);
    return std::move(verdict_);
  }

 private:
  void FindAll() {
    Members programs = subject_.active;
    std::erase_if(programs, [&](uint32_t index) {
      return !subject_.attributions[index].jvm_purpose.empty();
    });
    const SiteSearchResult search = SearchSites(subject_, programs);
    std::vector<bool> explained(profile_.series.size());
    const auto file_all = [&](const std::vector<Group>& groups, Shape shape) {
      for (const Group& group : groups) {
        File(group, shape);
        for (const uint32_t index : group.members) explained[index] = true;
      }
    };
    file_all(search.leaks, Shape::kGrowing);
    file_all(search.replacements, Shape::kReplacing);
    file_all(GrowthCausedInJvm(), Shape::kGrowing);

    Members rest = subject_.active;
    std::erase_if(rest, [&](uint32_t index) { return explained[index]; });
    for (const Group& group : GroupByFunction(subject_, rest, search.wrappers)) {
      if (subject_.curves.Bound(group.members) >= timeline_.smallest_leak) {
        File(group, std::nullopt);
      }
    }

    const auto held = [](const Finding& finding) { return finding.site.amount.bytes; };
    for (auto* findings : {&verdict_.suspects, &verdict_.undecided, &verdict_.steady}) {
      std::ranges::stable_sort(*findings, std::greater{}, held);
    }
    // Worst is what grew most, not what started largest.
    std::ranges::stable_sort(verdict_.suspects, std::greater{}, [&](const Finding& finding) {
      return std::min(held(finding),
                      finding.bytes_per_second * (verdict_.seconds - finding.since_seconds));
    });
    const double heap = subject_.curves.Sum(subject_.active).live.back().bytes;
    std::erase_if(verdict_.steady, [&](const Finding& finding) {
      return std::ranges::max(finding.curve) <
                 std::max(timeline_.smallest_leak, kLargeShare * heap) ||
             held(finding) < timeline_.smallest_leak / 4;
    });
    verdict_.steady.resize(std::min(verdict_.steady.size(), kMostListed));
  }

  // The JVM's own memory, where one function of the application keeps making it grow.
  std::vector<Group> GrowthCausedInJvm() const {
    std::map<std::pair<std::string_view, uint32_t>, Members> by_cause;
    for (const uint32_t index : subject_.active) {
      const auto& [stack, path, purpose] = subject_.attributions[index];
      if (!purpose.empty() && !path.empty()) {
        by_cause[{purpose, stack[path[0]]->function_id}].push_back(index);
      }
    }
    std::vector<Group> groups;
    for (auto& [cause, members] : by_cause) {
      if (subject_.curves.Bound(members) >= timeline_.smallest_leak &&
          Classify(timeline_, subject_.curves.Sum(members)).grows()) {
        groups.push_back({std::move(members), cause.second});
      }
    }
    return groups;
  }

  // `shape` is given if the search has already judged the group.
  void File(const Group& group, std::optional<Shape> shape) {
    const Curve curve = subject_.curves.Sum(group.members);
    const Trend trend = Classify(timeline_, curve);
    Finding finding{.series = group.members, .last_tick = timeline_.ticks[curve.size() - 1]};
    finding.site = DescribeSite(
        subject_, group, [&](const Series& series) { return series.At(finding.last_tick).live; });
    finding.shape = shape.value_or(trend.shape);
    finding.in_steps = trend.in_steps;
    finding.since_seconds = trend.is_late ? timeline_.seconds[trend.onset] : 0;
    finding.bytes_per_second = trend.bytes_per_second;
    finding.curve = Resample(curve);
    const double seconds = timeline_.seconds[curve.size() - 1];
    if (finding.shape == Shape::kGrowing && finding.bytes_per_second == 0) {
      finding.bytes_per_second = (curve.live.back().bytes - curve.bytes(0)) / seconds;
    }

    const std::string_view purpose = subject_.attributions[group.members[0]].jvm_purpose;
    const bool rises = finding.shape == Shape::kGrowing || IsUndecided(finding.shape);
    if (!purpose.empty() && rises && !IsBeyondWarmUp(purpose, finding, trend.growth, seconds)) {
      const bool has_cause = finding.site.frame < finding.site.stack.size();
      finding.shape = has_cause ? Shape::kMayBeWarmUp : Shape::kWarmUp;
    } else if (rises) {
      if (!purpose.empty() && finding.site.frame < finding.site.stack.size()) {
        finding.notes.push_back(
            fmt::format("The JVM allocates this for its own use: {}.", purpose));
      }
      Advise(finding, curve, trend.onset);
    }
    if (finding.shape == Shape::kGrowing &&
        BytesAtExit(profile_, finding) < finding.site.amount.bytes / 2) {
      finding.notes.emplace_back(
          "It was freed as the process shut down, so it was still referenced.");
    }
    auto& list = finding.shape == Shape::kGrowing ? verdict_.suspects
                 : IsUndecided(finding.shape)     ? verdict_.undecided
                                                  : verdict_.steady;
    list.push_back(std::move(finding));
  }

  void Advise(Finding& finding, const Curve& curve, size_t onset) const {
    const Remedy* remedy = FindRemedy(finding.site.stack, finding.site.frame + 1);
    if (remedy == nullptr) return;
    finding.remedy = remedy->advice;
    if (remedy->freed_by_collection) WeighCollections(subject_, curve, onset, finding);
  }

  std::vector<double> Resample(const Curve& curve) const {
    std::vector<double> points;
    size_t moment = 0;
    for (size_t point = 1; point <= kCurvePoints; ++point) {
      const double seconds =
          timeline_.seconds[curve.size() - 1] * static_cast<double>(point) / kCurvePoints;
      while (moment + 1 < curve.size() && timeline_.seconds[moment + 1] <= seconds) ++moment;
      points.push_back(curve.bytes(moment));
    }
    return points;
  }

  // "No leak" would be false while memory as a whole keeps growing, and a small leak must not pass
  // for the cause of large growth.
  bool NoteGrowthElsewhere() {
    double explained = 0;
    for (const auto* findings : {&verdict_.suspects, &verdict_.undecided}) {
      for (const Finding& finding : *findings) explained += finding.site.amount.bytes;
    }
    if (const double growth = GrowthOutsideHeap(subject_); growth > explained) {
      const bool is_jvm = !profile_.process.runtime.empty();
      verdict_.warnings.push_back(fmt::format(
          "Resident memory kept growing, by {}, outside the blocks from malloc and new: in "
          "{}mappings, thread stacks, or an allocator that is linked into the program. seep does "
          "not trace those.",
          FormatBytes(growth), is_jvm ? "the Java heap, metaspace, " : ""));
      return true;
    }
    if (explained > 0) return false;
    const Trend heap = Classify(timeline_, subject_.curves.Sum(subject_.active));
    const bool warms_up = std::ranges::any_of(subject_.active, [&](uint32_t index) {
      return !subject_.attributions[index].jvm_purpose.empty();
    });
    if (!heap.grows() || warms_up) return false;
    verdict_.warnings.push_back(
        fmt::format("The heap as a whole kept growing, by {}, though no one site did. See --view "
                    "live, or record for longer.",
                    FormatBytes(heap.growth)));
    return true;
  }

  const Subject& subject_;
  const Profile& profile_;
  const Timeline& timeline_;
  Verdict verdict_;
};

}  // namespace

Verdict Judge(const Subject& subject) { return Judgement(subject).Run(); }

}  // namespace seep
