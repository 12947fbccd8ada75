#include "report/write/text/event_text.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <span>

#include "report/write/wording/event_summary.h"
#include "report/write/wording/finding_wording.h"
#include "report/write/wording/wording.h"

namespace seep {
namespace {

constexpr size_t kMostEventRows = 15;
constexpr size_t kMostEventShares = 6;
// Below this share of the process's CPU time, the samples no longer speak for all of it.
constexpr double kFullCoverage = 0.9;

template <typename Row>
std::span<const Row> FirstRows(const std::vector<Row>& rows) {
  return std::span(rows).first(std::min(rows.size(), kMostEventRows));
}

class EventWriter {
 public:
  explicit EventWriter(const View& view)
      : view_(view), event_(InfoOf(view.event)), whole_(view.total.value) {}

  std::vector<std::string> Run() {
    lines_.push_back(ViewTitle(view_));
    const EventSummary summary = SummarizeEvent(view_);
    if (!view_.stacks.empty()) {
      lines_.emplace_back();
      // Blocked threads all end in the same few functions of the C library.
      event_.is_periodic&& event_.leaf_noun.empty() ? AddFunctions(summary) : AddSites();
      lines_.emplace_back();
      AddShares(fmt::format("by {}", event_.leaf_noun), summary.classes);
      AddShares("by thread", summary.threads);
      if (!event_.stays_live) AddCompleteness(summary);
    }
    AddCoverage();
    for (const auto& cycle : view_.deadlocks) AddDeadlock(cycle);
    return std::move(lines_);
  }

 private:
  double Percent(double part) const { return 100 * part / whole_; }
  std::string ValueText(double value) const { return FormatValue(value, event_.unit); }

  void AddFunctions(const EventSummary& summary) {
    lines_.push_back(fmt::format("  {:>16}  {:>7}", "in itself", "in all"));
    double rest = whole_;
    for (const auto& [frame, own, in_all] : FirstRows(summary.functions)) {
      if (own == 0) break;
      rest -= own;
      lines_.push_back(fmt::format("  {:>8}  {:>5.1f}%  {:>6.1f}%  {}", ValueText(own),
                                   Percent(own), Percent(in_all), frame->Describe()));
    }
    if (rest >= 1)
      lines_.push_back(fmt::format("  {:>8}  {:>5.1f}%  {:>7}  other functions", ValueText(rest),
                                   Percent(rest), ""));
  }

  void AddSites() {
    double rest = whole_;
    for (const Site& site : FirstRows(view_.sites)) {
      const double amount = site.amount.value;
      rest -= amount;
      lines_.push_back(fmt::format(
          "  {:>8}  {:>5.1f}%  {:>20}  {}{}", ValueText(amount), Percent(amount), CountText(site),
          site.name, !event_.leaf_noun.empty() ? ": " + SharesText(site.classes, amount, 2) : ""));
    }
    if (view_.sites.size() <= kMostEventRows) return;
    lines_.push_back(fmt::format(
        "  {:>8}  {:>5.1f}%  {:>20}  {}", ValueText(rest), Percent(rest), "",
        FormatCount(static_cast<double>(view_.sites.size() - kMostEventRows), "other site")));
  }

  void AddShares(std::string_view label, const std::vector<Share>& shares) {
    if (shares.empty()) return;
    lines_.push_back(
        fmt::format("  {:<9}  {}", label, SharesText(shares, whole_, kMostEventShares)));
  }

  void AddCompleteness(const EventSummary& summary) {
    const auto percent = [](double share) { return std::floor(1000 * share) / 10; };
    std::string text =
        fmt::format("  {:<9}  {:.1f}% are complete", "stacks", percent(summary.complete_share));
    if (summary.complete_java_share && summary.complete_java_share != summary.complete_share) {
      text += fmt::format(", {:.1f}% of those in Java code", percent(*summary.complete_java_share));
    }
    for (const char* lead = "; the rest: "; const Share& gap : summary.gaps) {
      const double share = Percent(gap.value);
      text += fmt::format("{}{} {:.{}g}%", std::exchange(lead, ", "), gap.name, share,
                          share < 10 ? 2 : 3);
    }
    lines_.push_back(text);
  }

  void AddDeadlock(const std::vector<View::Entry>& cycle) {
    lines_.emplace_back();
    lines_.push_back("Deadlock of " + FormatCount(static_cast<double>(cycle.size()), "thread"));
    for (size_t at = 0; at < cycle.size(); ++at) {
      const Stack& stack = *cycle[at].stack;
      lines_.push_back(
          fmt::format("  {} waits for {}, which {} holds", cycle[at].thread, stack[0]->function,
                      cycle.size() == 1 ? "it" : cycle[(at + 1) % cycle.size()].thread));
      for (const Frame* frame : std::span(stack).subspan(1))
        lines_.push_back("      " + frame->Describe());
    }
  }

  void AddCoverage() {
    constexpr double kLeastNanos = 2e8;
    if (view_.process_nanos - whole_ < kLeastNanos || whole_ >= kFullCoverage * view_.process_nanos)
      return;
    lines_.push_back(fmt::format(
        "  The samples cover {:.0f}% of the {} that the process used. Threads that end soon after "
        "they begin are missed, as are those that block every signal by a system call.",
        100 * whole_ / view_.process_nanos, FormatNanos(view_.process_nanos)));
  }

  const View& view_;
  const EventInfo& event_;
  double whole_;
  std::vector<std::string> lines_;
};

}  // namespace

std::vector<std::string> EventLines(const View& view) { return EventWriter(view).Run(); }

}  // namespace seep
