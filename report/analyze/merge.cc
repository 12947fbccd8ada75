#include "report/analyze/merge.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <numeric>
#include <unordered_map>

#include "report/attribute/known_code.h"
#include "report/sites/references.h"
#include "report/verdict/findings.h"

namespace seep {
namespace {

void AddShares(std::vector<Share>& to, const std::vector<Share>& from) {
  for (const Share& share : from) {
    const auto known = std::ranges::find(to, share.name, &Share::name);
    if (known == to.end()) {
      to.push_back(share);
    } else {
      known->value += share.value;
    }
  }
  std::ranges::stable_sort(to, std::greater{}, &Share::value);
}

void AddSite(Site& to, const Site& from) {
  to.amount += from.amount;
  to.stack_count = std::max(to.stack_count, from.stack_count);
  AddShares(to.lines, from.lines);
  AddShares(to.threads, from.threads);
  AddShares(to.classes, from.classes);
  AddReferences(to.references, from.references);
}

void MergeFinding(Finding& to, const Finding& from) {
  AddSite(to.site, from.site);
  AddShares(to.replicas, from.replicas);
  to.bytes_per_second += from.bytes_per_second;
  to.areas_per_second += from.areas_per_second;
  to.calls += from.calls;
  to.since_seconds = std::min(to.since_seconds, from.since_seconds);
  to.held += from.held;
  if (to.count && from.count) to.count->number += from.count->number;
  to.evidence.freed_bytes += from.evidence.freed_bytes;
  // What one replica has shown holds for the same site in the others.
  if (from.decision < to.decision) {
    to.decision = from.decision;
    to.evidence = from.evidence;
  }
  if (to.usage && from.usage) to.usage->Add(*from.usage);
  std::ranges::transform(to.curve, from.curve, to.curve.begin(), std::plus{});
}

// Merges the items whose sites have the same key. The heaviest of each key gives the name, the
// stack and the notes.
template <typename Item, typename SiteOf, typename Add>
std::vector<Item> MergeByKey(std::vector<Item> items, SiteOf site_of, Add add) {
  const auto bytes = [&](const Item& item) { return std::invoke(site_of, item).amount.value; };
  std::ranges::stable_sort(items, std::greater{}, bytes);
  std::unordered_map<std::string, size_t> places;
  std::vector<Item> merged;
  for (Item& item : items) {
    const auto [place, added] = places.try_emplace(std::invoke(site_of, item).Key(), merged.size());
    if (added) {
      merged.push_back(std::move(item));
    } else {
      add(merged[place->second], item);
    }
  }
  std::ranges::stable_sort(merged, std::greater{}, bytes);
  return merged;
}

// Returns the curve resampled over the longest run, in place of its own.
std::vector<double> Stretched(const std::vector<double>& curve, double share_of_longest) {
  std::vector<double> points;
  for (size_t at = 0; at < curve.size(); ++at) {
    const auto last = static_cast<double>(curve.size() - 1);
    points.push_back(
        curve[static_cast<size_t>(std::min(last, static_cast<double>(at) / share_of_longest))]);
  }
  return points;
}

std::vector<Finding> MergeFindings(const std::vector<Report>& reports, double longest,
                                   std::vector<Finding> Verdict::*list) {
  std::vector<Finding> all;
  for (const Report& report : reports) {
    for (Finding finding : report.verdict.*list) {
      finding.replicas = {{report.profile.path, finding.site.amount.value}};
      finding.curve = Stretched(finding.curve, report.verdict.seconds / longest);
      for (std::string& note : finding.notes)
        note = fmt::format("{}: {}", report.profile.path, note);
      // Files and addresses are those of one process.
      finding.files.clear();
      finding.file_count = 0;
      finding.ranges.clear();
      all.push_back(std::move(finding));
    }
  }
  return MergeByKey(std::move(all), &Finding::site, MergeFinding);
}

template <typename Timed>
const Timed& LastBy(const std::vector<Timed>& all, double seconds) {
  const auto after = std::ranges::upper_bound(all, seconds, {}, &Timed::seconds);
  return after == all.begin() ? *after : after[-1];
}

Ledger MergeLedgers(const std::vector<Report>& reports) {
  const auto ledger_of = [](const Report& report) -> const Ledger& {
    return report.verdict.memory;
  };
  const Ledger& longest = ledger_of(*std::ranges::max_element(
      reports, {}, [&](const Report& report) { return ledger_of(report).last().seconds; }));
  Ledger sum{.is_measured = true};
  for (const Breakdown& breakdown : longest.history) sum.history.push_back({breakdown.seconds});
  for (const Report& report : reports) {
    const Ledger& ledger = ledger_of(report);
    if (ledger.history.empty()) return {};
    sum.is_measured &= ledger.is_measured;
    sum.heap_in_use += ledger.heap_in_use;
    sum.heap_error = std::hypot(sum.heap_error, ledger.heap_error);
    sum.swapped += ledger.swapped;
    sum.hugetlb += ledger.hugetlb;
    for (Breakdown& total : sum.history) {
      const bool is_first = &total == sum.history.data() && sum.history.size() > 1;
      const Breakdown& own = is_first ? ledger.history[0] : LastBy(ledger.history, total.seconds);
      total.resident += own.resident;
      std::ranges::transform(total.parts, own.parts, total.parts.begin(), std::plus{});
    }
  }
  return sum;
}

// Merges the warnings. Each text is given once, with the files that have it unless all do.
std::vector<Warning> MergeWarnings(const std::vector<Report>& reports) {
  std::map<std::string, size_t> counts;
  for (const Report& report : reports) {
    for (const Warning& warning : report.verdict.warnings) ++counts[warning.text];
  }
  std::vector<Warning> warnings;
  for (const Report& report : reports) {
    for (const Warning& warning : report.verdict.warnings) {
      const size_t count = std::exchange(counts[warning.text], 0);
      if (count == 0) continue;
      const std::string whose =
          count >= reports.size() ? ""
          : count == 1            ? report.profile.path + ": "
                                  : fmt::format("{} and {} more: ", report.profile.path, count - 1);
      warnings.push_back({warning.key, whose + warning.text});
    }
  }
  return warnings;
}

Verdict MergeVerdicts(const std::vector<Report>& reports) {
  using enum Verdict::Conclusion;
  Verdict sum{.clock = reports[0].verdict.clock, .events = {}, .filter = reports[0].verdict.filter};
  bool are_alike = true;
  for (const Report& report : reports) {
    const Verdict& verdict = report.verdict;
    sum.seconds = std::max(sum.seconds, verdict.seconds);
    sum.knows_frees &= verdict.knows_frees;
    sum.events = sum.events | verdict.events;
    sum.smallest_leak = std::max(sum.smallest_leak, verdict.smallest_leak);
    sum.complete_share = std::min(sum.complete_share, verdict.complete_share);
    sum.filtered_leaks = std::max(sum.filtered_leaks, verdict.filtered_leaks);
    sum.is_in_doubt |= verdict.conclusion != kNoLeak;
    are_alike &= verdict.conclusion == reports[0].verdict.conclusion;
  }
  for (const auto list :
       {&Verdict::suspects, &Verdict::undecided, &Verdict::steady, &Verdict::suppressed}) {
    sum.*list = MergeFindings(reports, sum.seconds, list);
  }
  if (sum.steady.size() > Verdict::kMostSteady) sum.steady.resize(Verdict::kMostSteady);
  sum.memory = MergeLedgers(reports);
  sum.warnings = MergeWarnings(reports);
  Conclude(sum);
  if (are_alike) sum.conclusion = reports[0].verdict.conclusion;
  return sum;
}

View MergeViews(std::vector<View> views) {
  View sum{.kind = views[0].kind, .title = views[0].title, .event = views[0].event};
  for (View& view : views) {
    if (view.title != sum.title)
      sum.title = sum.kind == ViewKind::kPeak ? "Live at each one's peak" : "In all";
    sum.process_nanos += view.process_nanos;
    sum.seconds = std::max(sum.seconds, view.seconds);
    sum.total += view.total;
    std::ranges::move(view.stacks, std::back_inserter(sum.stacks));
    std::ranges::move(view.sites, std::back_inserter(sum.sites));
  }
  sum.sites = MergeByKey(std::move(sum.sites), std::identity{}, AddSite);
  return sum;
}

// Merges the histories at the times of the longest run.
History MergeHistories(std::vector<Report>& reports) {
  const auto end_of = [](const Report& report) {
    return report.history.times.empty() ? -1 : report.history.times.back().seconds;
  };
  const History& longest = std::ranges::max_element(reports, {}, end_of)->history;
  History sum{.end = longest.end};
  for (const History::TimePoint& time : longest.times) {
    sum.times.push_back({time.seconds});
  }
  std::vector<double> changes(sum.times.size());
  std::map<std::pair<std::string, bool>, uint32_t> sites;
  for (Report& report : reports) {
    History& history = report.history;
    if (history.times.empty()) continue;
    for (History::TimePoint& total : sum.times) {
      total.resident += LastBy(history.times, total.seconds).resident;
    }
    for (History::Track& track : history.tracks) {
      const History::Site& site = history.sites[track.site];
      const auto [place, added] =
          sites.try_emplace({site.key, IsSuspect(site.decision)}, sum.sites.size());
      if (added) sum.sites.push_back(site);
      track.site = place->second;
      for (History::Point point : std::exchange(track.points, {})) {
        point.time_index =
            std::ranges::lower_bound(sum.times, history.times[point.time_index].seconds, {},
                                     &History::TimePoint::seconds) -
            sum.times.begin();
        changes[point.time_index] +=
            point.value - (track.points.empty() ? 0 : track.points.back().value);
        if (!track.points.empty() && track.points.back().time_index == point.time_index)
          track.points.pop_back();
        track.points.push_back(point);
      }
      sum.tracks.push_back(std::move(track));
    }
  }
  std::partial_sum(changes.begin(), changes.end(), changes.begin());
  sum.peak = std::ranges::max_element(changes) - changes.begin();
  return sum;
}

}  // namespace

Report MergeReports(std::vector<Report> reports) {
  if (reports.size() == 1) return std::move(reports[0]);
  Report sum{
      reports[0].profile, MergeVerdicts(reports), {}, reports[0].chosen, MergeHistories(reports)};
  for (const ViewKind kind : kViewKinds) {
    if (!reports[0].views.contains(kind)) continue;
    std::vector<View> views;
    views.reserve(reports.size());
    for (Report& report : reports) views.push_back(std::move(report.views.at(kind)));
    sum.views[kind] = MergeViews(std::move(views));
  }
  std::map<Event, std::vector<View>> by_event;
  for (Report& report : reports) {
    for (View& view : report.event_views) by_event[view.event].push_back(std::move(view));
  }
  for (auto& [event, views] : by_event) sum.event_views.push_back(MergeViews(std::move(views)));
  sum.shows_memory = std::ranges::any_of(reports, &Report::shows_memory);
  for (Report& report : reports)
    sum.replicas.push_back({&report.profile, std::move(report.verdict)});
  return sum;
}

}  // namespace seep
