#include "report/analyze/combined_report.h"

#include <fmt/core.h>

#include "interpose/format/quantity.h"
#include "report/analyze/verdict_sum.h"
#include "report/model/error.h"
#include "report/timeline/tick_lookup.h"
#include "report/timeline/time_range.h"

namespace seep {
namespace {

constexpr double kShortLife = 10;
// The histories of several processes mostly have the same stacks, so each gets this share of the
// points of their sum.
constexpr size_t kSharesOfHistory = 8;

double ResidentOf(const Verdict& verdict) {
  return static_cast<double>(verdict.memory.last().resident);
}

// Returns the time in the run. A mark or the peak is that of the leading process.
std::optional<double> SecondsInRun(const std::string& time, const Profile& leader,
                                   double leader_start) {
  if (time.empty() || time == "start" || time == "end") return std::nullopt;
  if (const std::optional<double> seconds = format::ParseDuration(time)) return seconds;
  return leader_start + leader.ticks[FindTick(AttributedProfile(leader, {}), time)].seconds;
}

// Returns nothing if the process was not there for two moments of the range.
std::optional<Profile> CutToRun(Profile profile, double start, std::optional<double> from,
                                std::optional<double> to) {
  const double end = start + (profile.ticks.empty() ? 0 : profile.ticks.back().seconds);
  if ((from && *from >= end) || (to && *to <= start)) return std::nullopt;
  const auto own_time = [&](std::optional<double> time) {
    return time && *time > start && *time < end ? fmt::format("{:.6f}s", *time - start) : "";
  };
  try {
    return CutToRange(std::move(profile), own_time(from), own_time(to));
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace

CombinedReport::CombinedReport(std::vector<Profile> profiles, const Criteria& criteria,
                               const Request& request)
    : criteria_(criteria), request_(request), history_(request.contents.history_points) {
  const std::string first_path = profiles.at(0).path;
  for (std::vector<Profile>& run : GroupByRun(std::move(profiles))) {
    processes_.emplace_back();
    run.size() == 1 ? AddAlone(std::move(run[0])) : AddTree(std::move(run));
  }
  if (count_ == 0) {
    throw Error("{} {}", first_path,
                request.from.empty() && request.to.empty()
                    ? "was deleted or replaced while it was being read: try again"
                    : "and the other recordings of its run have fewer than two measurements in "
                      "that range: choose a wider one");
  }
  if (count_ == 1) {
    const Analysis& analysis = *first_.analysis;
    report_.emplace(analysis.MakeReport(request_.contents));
    runs_ = {{&analysis.profile(), analysis.verdict(), ResidentOf(analysis.verdict())}};
  } else {
    FinishSum();
  }
  if (short_lived_ == 0) return;
  report().verdict.warnings.push_back(
      {"short_lived",
       fmt::format("This leaves out {} that ran for under {} and had no suspect.",
                   short_lived_ == 1 ? "1 process" : fmt::format("{} processes", short_lived_),
                   FormatDuration(kShortLife))});
}

std::optional<Profile> CombinedReport::Complete(Profile profile) const {
  return request_.complete ? request_.complete(std::move(profile)) : std::move(profile);
}

void CombinedReport::AddAlone(Profile profile) {
  std::optional<Profile> whole = Complete(std::move(profile));
  if (!whole) return;
  const std::string to = EndsBefore(*whole, request_.to) ? "" : request_.to;
  Add(CutToRange(std::move(*whole), request_.from, to), {});
}

void CombinedReport::AddTree(std::vector<Profile> run) {
  Profile outline = OutlineOf(run[0]);
  std::optional<Profile> whole = Complete(std::exchange(run[0], std::move(outline)));
  if (!whole) return;
  const double leader_start = run[0].process.start_unix_seconds - StartOfRun(run);
  const std::optional<double> from = SecondsInRun(request_.from, *whole, leader_start);
  const std::optional<double> to = SecondsInRun(request_.to, *whole, leader_start);
  std::vector<Placement> placements = PlaceProcesses(run, to);
  for (size_t at = 0; at < run.size(); ++at) {
    if (at > 0) whole = Complete(std::move(run[at]));
    Placement& placement = placements[at];
    if (whole) whole = CutToRun(std::move(*whole), placement.start_seconds, from, to);
    placement.start_seconds = std::max(0.0, placement.start_seconds - from.value_or(0));
    if (whole) Add(std::move(*whole), placement);
  }
}

void CombinedReport::Add(Profile profile, const Placement& placement) {
  Judged judged{
      std::make_unique<Analysis>(std::move(profile), criteria_,
                                 placement.has_parent_counted ? Analysis::Inherited::kLeftOut
                                                              : Analysis::Inherited::kShown),
      placement, processes_.size() - 1};
  const Analysis& analysis = *judged.analysis;
  const Verdict& verdict = analysis.verdict();
  const bool is_leader = processes_.back().empty() && (count_ == 0 || first_.run != judged.run);
  const Process::Ending ending = analysis.profile().process.ending;
  if (!is_leader && !placement.lasts && verdict.seconds < kShortLife &&
      !analysis.profile().time_range && ending == Process::Ending::kExited &&
      verdict.events == format::kDefaultEvents &&
      verdict.conclusion != Verdict::Conclusion::kBlind && verdict.suspects.empty() &&
      verdict.suppressed.empty() && verdict.filtered_leaks == 0) {
    ++short_lived_;
    return;
  }
  hides_all_ &= analysis.HidesAll();
  if (++count_ == 1) {
    first_ = std::move(judged);
    return;
  }
  if (first_.analysis) Fold(first_);
  first_.analysis.reset();
  Fold(judged);
}

void CombinedReport::Fold(const Judged& judged) {
  ReportContents contents = request_.contents;
  contents.history_points /= kSharesOfHistory;
  Report report = judged.analysis->MakeReport(contents);
  const double resident = ResidentOf(report.verdict);
  Replica& replica = processes_[judged.run].emplace_back(
      Replica{&outlines_.emplace_back(OutlineOf(report.profile)), std::move(report.verdict),
              resident, judged.placement.start_seconds, judged.placement.lasts});
  const std::optional<TimeRange>& range = report.profile.time_range;
  RemoveSharedPages(judged.placement, range ? range->from : 0, replica.verdict.memory);

  StackPool::Copier copier(pool_);
  Verdict& verdict = replica.verdict;
  for (auto* findings :
       {&verdict.suspects, &verdict.undecided, &verdict.steady, &verdict.suppressed}) {
    for (Finding& finding : *findings) {
      copier.Repoint(finding.site);
    }
  }
  for (auto& [kind, view] : report.views) views_[kind].Add(std::move(view), replica, copier);
  for (View& view : report.event_views) {
    ViewSum& sum = event_views_[view.event];
    sum.Add(std::move(view), replica, copier);
  }
  history_.Add(report.history, replica, copier);
  shows_memory_ |= report.shows_memory;
}

void CombinedReport::FinishSum() {
  std::erase_if(processes_, [](const std::vector<Replica>& run) { return run.empty(); });
  for (const std::vector<Replica>& run : processes_) {
    Verdict verdict = run.size() == 1 ? run[0].verdict : SumOfProcesses(run);
    const double resident = ResidentOf(verdict);
    runs_.push_back({run[0].profile, std::move(verdict), resident});
  }
  const bool is_of_tree = runs_.size() == 1;
  Report& sum = report_.emplace(
      Report{.profile = *runs_[0].profile,
             .verdict = is_of_tree ? runs_[0].verdict : SumOfReplicas(runs_),
             .chosen = request_.contents.event ? ViewKind::kLive : request_.contents.chosen,
             .history = history_.Finish(),
             .replicas = is_of_tree ? processes_[0] : runs_,
             .shows_memory = shows_memory_,
             .is_of_tree = is_of_tree});
  for (auto& [kind, view] : views_) sum.views[kind] = view.Finish();
  for (auto& [event, view] : event_views_) sum.event_views.push_back(view.Finish());
}

}  // namespace seep
