#include "report/compare/compare.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>
#include <unordered_map>

#include "report/ledger/ledger_builder.h"
#include "report/model/units.h"
#include "report/sites/wrappers.h"
#include "report/timeline/tick_lookup.h"

namespace seep {
namespace {

constexpr double kNotableBytes = 256 << 10;

// The totals of one stack in one of the two profiles.
struct StackTotals {
  const Attribution* attribution = nullptr;
  SeriesIds series;
  Amount live;
  Amount allocated;
  std::optional<double> held;  // what its mappings cost, if there was a census
};

using Pair = std::array<StackTotals, 2>;
using ChangeParts = std::vector<std::pair<Change, const Attribution*>>;

// Returns the modules whose builds differ. An offset in one build means nothing in the other.
std::set<std::string> RebuiltModules(const Profile& before, const Profile& after) {
  std::set<std::string> names;
  for (const ModuleFile& a : before.modules) {
    for (const ModuleFile& b : after.modules) {
      if (FileName(a.path) == FileName(b.path) && a.build_id != b.build_id)
        names.insert(FileName(a.path));
    }
  }
  return names;
}

bool CountsBlocks(const Profile& profile) {
  return !profile.import || std::ranges::any_of(profile.series, [](const Series& series) {
    return series.At(SIZE_MAX).live.count > 0;
  });
}

class Comparison {
 public:
  Comparison(const AttributedProfile& before, const AttributedProfile& after, Event event)
      : event_(event),
        sides_{&before, &after},
        rebuilt_(RebuiltModules(before.profile, after.profile)),
        is_same_run_(IsSameRun(before.profile, after.profile)),
        counts_blocks_(!StaysLive(event) ||
                       (CountsBlocks(before.profile) && CountsBlocks(after.profile))) {}

  Difference Run(const std::vector<Kind>& kinds) {
    Difference difference{Gather(0, kinds), Gather(1, kinds)};
    difference.event = event_;
    difference.total.kind = KindOf(event_);
    for (const size_t side : {0, 1}) {
      if (StaysLive(event_)) NoteWrappers(side);
    }
    std::map<std::string, ChangeParts> by_site;
    for (const Pair& pair : stacks_) {
      const Change change = ChangeOf(pair);
      if (change.before.value + change.after.value == 0 ||
          (kinds.empty() && IsMereBulk(change, pair)))
        continue;
      difference.total.Add(change);
      const Attribution* attribution = pair[pair[1].attribution != nullptr ? 1 : 0].attribution;
      by_site[SiteKey(*attribution)].emplace_back(change, attribution);
    }
    for (auto& [key, stacks] : by_site) {
      const Change site = Summarise(stacks);
      for (auto& [change, attribution] : stacks) {
        change.site = site.site;
        change.site_frame = site.site_frame;
        difference.stacks.push_back(change);
      }
      if (std::llround(site.bytes()) != 0 || std::llround(site.blocks()) != 0)
        difference.sites.push_back(site);
    }
    std::ranges::stable_sort(difference.sites, std::greater{}, &Change::bytes);
    Warn(difference);
    return difference;
  }

 private:
  std::string NameOf(const Frame& frame) const {
    return frame.is_named || !rebuilt_.contains(FileName(frame.module)) ? frame.function
                                                                        : FileName(frame.module);
  }

  Difference::Side Gather(size_t side, const std::vector<Kind>& kinds) {
    const AttributedProfile& attributed = *sides_[side];
    RequireTicks(attributed.profile);
    const size_t tick = StaysLive(event_) ? attributed.curves.timeline().ticks[EndOfRun(attributed)]
                                          : attributed.profile.ticks.size() - 1;
    const std::optional<size_t> census = attributed.CensusAt(tick);
    std::u32string names;
    for (const Frame& frame : attributed.frames.all()) {
      names += names_.try_emplace(NameOf(frame), names_.size()).first->second;
    }
    for (const uint32_t index :
         kinds.empty() ? attributed.Shown(kKindsWithSites) : attributed.Shown(kinds)) {
      const Attribution& attribution = attributed.attributions[index];
      std::u32string key(1, static_cast<char32_t>(attribution.kind));
      for (const Frame* frame : attribution.stack) key += names[attributed.frames.IdOf(*frame)];
      const auto [place, added] = places_.try_emplace(std::move(key), stacks_.size());
      if (added) stacks_.emplace_back();
      const Series& series =
          StaysLive(event_) ? attributed.profile.series[index] : *attributed.series[index];
      StackTotals& totals = stacks_[place->second][side];
      if (totals.attribution == nullptr || series.At(tick).live.value > totals.live.value)
        totals.attribution = &attribution;
      totals.series.push_back(index);
      totals.live += series.At(tick).live;
      totals.allocated += series.At(tick).allocated;
      for (const Series::Backing& backing : series.backings) {
        totals.held = totals.held.value_or(0) + backing.At(*census).held();
      }
    }
    return {attributed.profile, attributed.profile.ticks[tick].seconds,
            StaysLive(event_) ? BuildLedger(attributed) : Ledger{}};
  }

  // Returns whether a file or a thread is left out by default. Files and stacks are mostly not
  // resident. One that came or went would dwarf the rest.
  static bool IsMereBulk(const Change& change, const Pair& pair) {
    const double cost = std::abs(pair[1].held.value_or(0) - pair[0].held.value_or(0));
    const bool is_measured = pair[0].held || pair[1].held;
    return (change.kind == Kind::kFile || change.kind == Kind::kThread) &&
           (change.bytes() == 0 ||
            (is_measured && std::abs(change.blocks()) == 1 && cost < kNotableBytes));
  }

  Change ChangeOf(const Pair& pair) const {
    const auto& [before, after] = pair;
    const Attribution& attribution = *(after.attribution != nullptr ? after : before).attribution;
    Change change{.kind = attribution.kind,
                  .stack = &attribution.stack,
                  .before = before.live,
                  .after = after.live,
                  .variance = before.live.variance + after.live.variance};
    if (is_same_run_ && before.live.count > 0 && after.live.count > 0) {
      const Series::Point later{0, after.live, after.allocated};
      change.variance = later.GrowthSince({0, before.live, before.allocated}).variance;
    }
    // The number of a stack's samples has a Poisson distribution. Waits are all counted.
    if (InfoOf(event_).has_frequency || InfoOf(event_).is_periodic) {
      const auto variance = [](const Amount& sum) {
        return sum.count > 0 ? sum.value * sum.value / sum.count : 0;
      };
      change.variance = is_same_run_ ? variance(after.live - before.live)
                                     : variance(before.live) + variance(after.live);
    }
    if (!counts_blocks_) change.before.count = change.after.count = 0;
    // A mapping may fill up with no further call.
    const bool may_fill = change.kind == Kind::kMapping || change.kind == Kind::kFile;
    if (may_fill && before.held && after.held && change.bytes() == 0 &&
        *before.held != *after.held) {
      change.before.value = *before.held;
      change.after.value = *after.held;
    }
    return change;
  }

  // Finds the wrappers as the verdict does. The stacks that clearly have more on this side take the
  // place of the suspects.
  void NoteWrappers(size_t side) {
    const AttributedProfile& attributed = *sides_[side];
    SeriesIds larger;
    SeriesIds others;
    for (const Pair& pair : stacks_) {
      const Change change = ChangeOf(pair);
      const bool is_larger = (side == 0 ? -change.bytes() : change.bytes()) > change.Error();
      Append(is_larger ? larger : others, pair[side].series);
    }
    const std::set<uint32_t> functions = FindWrappers(attributed, larger, others);
    for (const Frame& frame : attributed.frames.all()) {
      if (functions.contains(frame.function_id)) wrappers_.insert(NameOf(frame));
    }
  }

  // Returns the frame that names the site, or null for the JVM's own memory.
  const Frame* SiteFrame(const Attribution& attribution) const {
    const auto& [stack, path, purpose, kind, pool, is_chunk] = attribution;
    if (path.empty() || (!purpose.empty() && kind == Kind::kMalloc)) return nullptr;
    size_t depth = 0;
    while (depth + 1 < path.size() && wrappers_.contains(NameOf(*stack[path[depth]]))) ++depth;
    return stack[path[depth]];
  }

  std::string SiteKey(const Attribution& attribution) const {
    const Frame* frame = SiteFrame(attribution);
    return fmt::format("{} {}", static_cast<int>(attribution.kind),
                       frame != nullptr ? NameOf(*frame) : std::string(attribution.jvm_purpose));
  }

  Change Summarise(const ChangeParts& stacks) const {
    Change site;
    for (const auto& [change, attribution] : stacks) site.Add(change);
    const auto& [leader, attribution] =
        *std::ranges::max_element(stacks, {}, [&](const auto& each) {
          return site.bytes() < 0 ? -each.first.bytes() : each.first.bytes();
        });
    const Frame* frame = SiteFrame(*attribution);
    site.site =
        frame != nullptr ? frame->Describe() : fmt::format("JVM: {}", attribution->jvm_purpose);
    site.site_frame = frame;
    site.kind = leader.kind;
    site.stack = leader.stack;
    return site;
  }

  void Warn(Difference& difference) const {
    const Process& before = difference.before.profile.process;
    const Process& after = difference.after.profile.process;
    auto& warnings = difference.warnings;
    const auto& earlier = difference.before.profile.inspection;
    const auto& later = difference.after.profile.inspection;
    const bool are_inspections = earlier && later && difference.after.profile.IsInspection();
    if (are_inspections ? before.pid == after.pid && earlier->unix_seconds > later->unix_seconds
                        : is_same_run_ && difference.before.seconds > difference.after.seconds) {
      warnings.push_back(
          {"reversed", "The first file is the later one, so growth shows as shrinking."});
    }
    const auto [shorter, longer] = std::minmax(difference.before.seconds, difference.after.seconds);
    if (!StaysLive(event_) && !is_same_run_ && longer > 1.25 * shorter) {
      warnings.push_back(
          {"other_length",
           fmt::format("These are totals over {} and over {}. For equal lengths, cut "
                       "the first with --from and the second with --to.",
                       FormatDuration(difference.before.seconds),
                       FormatDuration(difference.after.seconds))});
    }
    if (StaysLive(event_) && !is_same_run_ && (before.began_late || after.began_late)) {
      warnings.push_back({"began_late",
                          "These are two different recordings. One that was made by attaching has "
                          "only what was allocated after it began."});
    }
    const Ledger& first = difference.before.memory;
    const Ledger& second = difference.after.memory;
    if (is_same_run_ && after.began_late && !first.history.empty() && !second.history.empty()) {
      const auto growth = static_cast<double>(second.last().resident - first.last().resident);
      if (difference.total.bytes() > 2 * std::max(growth, kNotableBytes)) {
        warnings.push_back(
            {"began_late",
             fmt::format(
                 "Resident memory changed by only {}. The recording began after the process did, "
                 "so what grew may just replace older memory, whose release seep cannot see.",
                 FormatChange(growth))});
      }
    }
    for (const AttributedProfile* attributed : sides_) {
      const Profile& profile = attributed->profile;
      for (const Warning& warning : profile.AllWarnings())
        warnings.push_back({warning.key, fmt::format("{}: {}", profile.path, warning.text)});
      if (profile.ticks.back().lost_samples > 0) {
        warnings.push_back(
            {"dropped_samples",
             fmt::format("{}: Samples were dropped, so its sizes are too low.", profile.path)});
      }
    }
  }

  Event event_;
  std::array<const AttributedProfile*, 2> sides_;
  std::set<std::string> rebuilt_;
  std::set<std::string> wrappers_;
  bool is_same_run_;
  bool counts_blocks_;
  // A stack is known by its kind and the numbers of its names.
  std::unordered_map<std::string, char32_t> names_;
  std::unordered_map<std::u32string, size_t> places_;
  std::vector<Pair> stacks_;
};

}  // namespace

Difference Compare(const AttributedProfile& before, const AttributedProfile& after,
                   const std::vector<Kind>& kinds, Event event) {
  return Comparison(before, after, event)
      .Run(event == Event::kMemory ? kinds : std::vector{KindOf(event)});
}

}  // namespace seep
