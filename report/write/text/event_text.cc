#include "report/write/text/event_text.h"

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "report/write/wording/event_summary.h"
#include "report/write/wording/event_wording.h"
#include "report/write/wording/finding_wording.h"
#include "report/write/wording/wording.h"

namespace seep {
namespace {

constexpr size_t kMostEventRows = 15;
constexpr size_t kMostEventShares = 6;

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
      IsListedByFunction(view_.event) ? AddFunctions(summary) : AddSites();
      lines_.emplace_back();
      AddShares(fmt::format("by {}", event_.leaf_noun), summary.classes);
      AddShares("by thread", summary.threads);
      if (!event_.stays_live)
        lines_.push_back(fmt::format("  {:<9}  {}", "stacks", CompletenessText(summary, whole_)));
    }
    if (const std::string coverage = CoverageText(view_); !coverage.empty())
      lines_.push_back("  " + coverage);
    for (const auto& cycle : view_.deadlocks) AddDeadlock(cycle);
    return std::move(lines_);
  }

 private:
  double Percent(double part) const { return 100 * part / whole_; }
  std::string ValueText(double value) const { return FormatValue(value, event_.unit); }

  void AddFunctions(const EventSummary& summary) {
    lines_.push_back(fmt::format("  {:>16}  {:>7}", "self", "total"));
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

  void AddDeadlock(const std::vector<View::Entry>& cycle) {
    lines_.emplace_back();
    lines_.push_back(DeadlockTitle(cycle));
    for (size_t at = 0; at < cycle.size(); ++at) {
      const Stack& stack = *cycle[at].stack;
      lines_.push_back("  " + WaitText(cycle, at));
      for (const Frame* frame : std::span(stack).subspan(1))
        lines_.push_back("      " + frame->Describe());
    }
  }

  const View& view_;
  const EventInfo& event_;
  double whole_;
  std::vector<std::string> lines_;
};

}  // namespace

std::vector<std::string> EventLines(const View& view) { return EventWriter(view).Run(); }

}  // namespace seep
