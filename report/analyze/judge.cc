#include "report/analyze/judge.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "report/analyze/balance.h"
#include "report/analyze/caveats.h"
#include "report/analyze/findings.h"
#include "report/analyze/garbage.h"
#include "report/analyze/headroom.h"
#include "report/analyze/known_code.h"
#include "report/analyze/mappings.h"
#include "report/analyze/parts.h"
#include "report/analyze/remedies.h"
#include "report/analyze/replacements.h"
#include "report/analyze/shared_buffers.h"
#include "report/analyze/site_search.h"
#include "report/analyze/sites.h"
#include "report/analyze/thresholds.h"
#include "report/analyze/trend.h"
#include "report/analyze/turnover.h"
#include "report/model/units.h"

namespace seep {
namespace {

// A site is worth listing beside the leaks if it holds this share of the heap.
constexpr double kLargeShare = 0.02;

// A JVM compiles, loads classes and sizes its collector's tables for minutes after it starts.
bool IsBeyondWarmUp(std::string_view purpose, const Finding& finding, double growth,
                    double seconds) {
  const bool is_caused_by_one_line = finding.site.frame < finding.site.stack.size();
  const bool is_bursty = purpose == known::kJitCompiler || purpose == known::kCollector;
  if (seconds >= 600) return growth >= 8 * kMiB;
  if (is_bursty) return seconds >= 60 && growth >= 64 * kMiB;
  return growth >= (is_caused_by_one_line ? 4 : 32) * kMiB;
}

// A loader that finds metaspace full has the VM thread collect, and then allocate for it.
bool IsOnBehalfOfLoader(const Stack& stack) {
  return std::ranges::any_of(stack, [](const Frame* frame) {
    return frame->function.starts_with("VM_CollectForMetadataAllocation");
  });
}

double Held(const Finding& finding) { return finding.site.amount.bytes; }

// Level mappings, files and stacks matter only where they are resident. The ledger has metaspace.
bool IsMostlyAbsent(const Finding& finding) {
  if (finding.site.kind == Kind::kMetaspace) return true;
  if (finding.shape == Shape::kAddressSpace) return false;
  return finding.usage ? finding.usage->resident < Held(finding) / 2
                       : !finding.series.empty() && !IsMadeOfBlocks(finding.site.kind);
}

class Judgement {
 public:
  explicit Judgement(const Subject& subject)
      : subject_(subject), profile_(subject.profile), timeline_(subject.curves.timeline()) {}

  Verdict Run() {
    verdict_.seconds = profile_.ticks.empty() ? 0 : profile_.ticks.back().seconds;
    verdict_.clock = profile_.clock();
    verdict_.smallest_leak = std::max(timeline_.smallest_leak, SmallestVisibleLeak());
    const bool has_native = profile_.events.Has(Event::kMemory);
    if (has_native) verdict_.memory = DrawUpLedger(subject_);
    verdict_.events = profile_.events;
    using enum Verdict::Conclusion;
    if (!profile_.HasMemory() || !profile_.blind_spots.empty()) {
      verdict_.conclusion = kBlind;
    } else if (profile_.snapshot_reason || !IsLongEnoughToJudge(timeline_)) {
      verdict_.conclusion = StopsEarly(profile_) ? kBlind : kTooShort;
    } else {
      for (const Kind kind : kKindsWithSites) FindAll(kind);
      FoldSideEffects();
      if (verdict_.memory.is_measured) JudgeParts(subject_, verdict_);
      verdict_.is_in_doubt = (has_native && WarnOfOtherGrowth(subject_, verdict_)) ||
                             WarnOfDiffuseGrowth() || StopsEarly(profile_) ||
                             profile_.ticks.back().lost_samples > 0;
      Rank();
      Conclude(verdict_);
    }
    if (verdict_.memory.is_measured) ForecastLimits(subject_, verdict_);
    AddCaveats(subject_, verdict_);
    return std::move(verdict_);
  }

 private:
  // One of fewer samples than this may not show at all.
  double SmallestVisibleLeak() const {
    if (timeline_.ticks.empty()) return 0;
    return kSigmas * kSigmas *
           static_cast<double>(profile_.ticks[timeline_.ticks[timeline_.shutdown]].interval);
  }

  Members WithoutJvm(Members members) const {
    std::erase_if(
        members, [&](uint32_t index) { return !subject_.attributions[index].jvm_purpose.empty(); });
    return members;
  }

  void FindAll(Kind kind) {
    Members rest = subject_.Of({kind});
    if (rest.empty()) return;
    const SiteSearchResult search = SearchSites(subject_, subject_.curves, WithoutJvm(rest));
    const auto file_all = [&](const std::vector<Group>& groups, Shape shape,
                              std::string_view note = {}) {
      for (const Group& group : groups) {
        File(group, shape, note);
        rest = Without(std::move(rest), group.members);
      }
    };
    file_all(search.leaks, Shape::kGrowing);
    file_all(search.replacements, Shape::kReplacing);
    file_all(GrowthCausedInJvm(rest), Shape::kGrowing);
    if (kind == Kind::kMalloc) {
      file_all(FindSharedBuffers(subject_, WithoutJvm(rest)), Shape::kGrowing,
               "It is one buffer, which other code has made grow too. This line did so last.");
    }
    if (kind == Kind::kMapping || kind == Kind::kFile) {
      for (Finding& finding : FindGrowthInNumber(subject_, rest)) {
        rest = Without(std::move(rest), finding.series);
        Advise(finding, subject_.curves.Sum(finding.series), 0);
        FileFinding(std::move(finding), verdict_);
      }
    }

    if (search.replacements.empty())
      file_all(UndecidedReplacements(WithoutJvm(rest), search.wrappers), Shape::kReplacing);
    for (const Group& group : GroupByFunction(subject_, rest, search.wrappers)) {
      if (subject_.curves.Bound(group.members) >= timeline_.smallest_leak) {
        File(group, std::nullopt);
      }
    }
  }

  // Where entries are replaced at random, the new ones gain ever more slowly.
  std::vector<Group> UndecidedReplacements(const Members& members,
                                           const std::set<uint32_t>& wrappers) const {
    std::vector<Group> undecided;
    std::vector<Members> growing;
    std::vector<Members> others;
    for (Group& group : GroupByFunction(subject_, members, wrappers)) {
      if (subject_.curves.Bound(group.members) >= timeline_.smallest_leak &&
          IsUndecided(Classify(timeline_, subject_.curves.Sum(group.members)).shape)) {
        growing.push_back(group.members);
        undecided.push_back(std::move(group));
      } else {
        others.push_back(std::move(group.members));
      }
    }
    std::vector<Group> replacing;
    for (const size_t index : FindReplacements(subject_.curves, growing, others))
      replacing.push_back(std::move(undecided[index]));
    return replacing;
  }

  // The JVM also allocates a little for each class and thread, which is no finding of its own.
  void FoldSideEffects() {
    for (Finding& suspect : verdict_.suspects) {
      if (suspect.site.kind != Kind::kMetaspace && suspect.site.kind != Kind::kThread) continue;
      std::erase_if(verdict_.undecided, [&](const Finding& other) {
        if (other.shape != Shape::kMayBeWarmUp || other.site.name != suspect.site.name)
          return false;
        suspect.notes.push_back(fmt::format("The JVM holds another {} from malloc for them.",
                                            FormatBytes(Held(other))));
        return true;
      });
    }
  }

  void Rank() {
    for (auto* findings : verdict_.Shown()) {
      std::ranges::stable_sort(*findings, std::greater{}, Held);
    }
    RankSuspects(verdict_);
    const double heap = subject_.curves.Sum(subject_.Of({Kind::kMalloc})).live.back().bytes;
    size_t listed = 0;
    std::erase_if(verdict_.steady, [&](const Finding& finding) {
      if (finding.series.empty()) return false;
      return std::ranges::max(finding.curve) <
                 std::max(timeline_.smallest_leak, kLargeShare * heap) ||
             Held(finding) < timeline_.smallest_leak / 4 || IsMostlyAbsent(finding) ||
             ++listed > kMostListed;
    });
  }

  // The JVM's own memory, where one function of the application keeps making it grow.
  std::vector<Group> GrowthCausedInJvm(const Members& candidates) const {
    std::map<std::pair<std::string_view, uint32_t>, Members> by_cause;
    Members on_behalf;
    for (const uint32_t index : candidates) {
      const auto& [stack, path, purpose, kind] = subject_.attributions[index];
      // What the collector takes follows from the size of the heap, whoever happens to allocate.
      if (purpose == known::kCollector) continue;
      if (kind == Kind::kMetaspace && path.empty() && IsOnBehalfOfLoader(stack))
        on_behalf.push_back(index);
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
    if (groups.size() == 1) std::ranges::copy(on_behalf, std::back_inserter(groups[0].members));
    return groups;
  }

  // `shape` is given if the search has already judged the group.
  void File(const Group& group, std::optional<Shape> shape, std::string_view note = {}) {
    const Curve curve = subject_.curves.Sum(group.members);
    Trend trend = Classify(timeline_, curve);
    trend.shape = shape.value_or(trend.shape);
    if ((trend.shape == Shape::kStartUp || trend.shape == Shape::kLevelled) &&
        (profile_.import || profile_.OmitsStart())) {
      trend.shape =
          curve.bytes(0) >= 0.9 * curve.live.back().bytes ? Shape::kLevel : Shape::kLevelled;
    }
    Finding finding = DescribeCourse(timeline_, curve, trend);
    finding.series = group.members;
    if (!note.empty()) finding.notes.emplace_back(note);
    finding.site = DescribeSite(subject_, group, [&](uint32_t index) {
      return subject_.series[index]->At(finding.last_tick).live;
    });
    const Kind kind = finding.site.kind;
    if (!IsMadeOfBlocks(kind)) WeighRanges(subject_, curve, trend, finding);

    const std::string_view purpose = subject_.attributions[group.members[0]].jvm_purpose;
    const bool has_cause = finding.site.frame < finding.site.stack.size();
    const double seconds = timeline_.seconds[curve.size() - 1];
    if (!purpose.empty() && Rises(finding.shape) &&
        (!IsBeyondWarmUp(purpose, finding, trend.growth, seconds) ||
         FollowsJavaHeap(purpose, trend))) {
      finding.shape = has_cause ? Shape::kMayBeWarmUp : Shape::kWarmUp;
    } else if (Rises(finding.shape) && kind == Kind::kJavaObject) {
      WeighJavaObjects(subject_, curve, trend.onset, finding);
    } else if (Rises(finding.shape)) {
      if (!purpose.empty() && has_cause && kind == Kind::kMalloc) {
        finding.notes.push_back(
            fmt::format("The JVM allocates this for its own use: {}.", purpose));
      }
      Advise(finding, curve, trend.onset);
      if (profile_.process.began_late && Rises(finding.shape))
        WeighTurnover(subject_, trend.onset, finding);
    }
    if (finding.shape == Shape::kGrowing && kind != Kind::kJavaObject &&
        BytesAtExit(subject_, finding) < Held(finding) / 2) {
      finding.notes.emplace_back(
          profile_.import
              ? "It is gone in the last dump. If that was written at exit, it was still referenced."
              : "It was freed as the process shut down, so it was still referenced.");
    }
    FileFinding(std::move(finding), verdict_);
  }

  // A collector's tables are a few percent of the heap.
  bool FollowsJavaHeap(std::string_view purpose, const Trend& trend) const {
    if (purpose != known::kCollector || !verdict_.memory.is_measured) return false;
    const Curve heap = CurveOf(subject_, verdict_.memory, Balance::kJavaHeap);
    return heap.live.back().bytes - heap.bytes(std::min(trend.onset, heap.size() - 1)) >
           10 * trend.growth;
  }

  void Advise(Finding& finding, const Curve& curve, size_t onset) const {
    const Remedy* remedy = FindRemedy(finding.site);
    if (remedy == nullptr || !finding.remedy.empty()) return;
    finding.remedy = remedy->advice;
    if (remedy->freed_by_collection) WeighCollections(subject_, curve, onset, finding);
  }

  bool WarnOfDiffuseGrowth() {
    if (!verdict_.suspects.empty() || !verdict_.undecided.empty() || profile_.process.began_late)
      return false;
    const Members members = subject_.Of({Kind::kMalloc});
    const Trend heap = Classify(timeline_, subject_.curves.Sum(members));
    const bool warms_up = std::ranges::any_of(
        members, [&](uint32_t index) { return !subject_.attributions[index].jvm_purpose.empty(); });
    if (!heap.grows() || warms_up) return false;
    verdict_.warnings.push_back(
        {"unexplained_growth",
         fmt::format("The heap as a whole kept growing, by {}, though no one site did. See --view "
                     "live, or record for longer.",
                     FormatBytes(heap.growth))});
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
