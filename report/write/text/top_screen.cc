#include "report/write/text/top_screen.h"

#include <fmt/core.h>

#include <algorithm>

#include "report/model/escaping.h"
#include "report/write/wording/headline.h"
#include "report/write/wording/ledger_wording.h"
#include "report/write/wording/replica_wording.h"
#include "report/write/wording/wording.h"

namespace seep {
namespace {

constexpr double kRecentSeconds = 60;
constexpr size_t kFewestSites = 5;

constexpr std::string_view kPlain;
constexpr std::string_view kBold = "\033[1m";
constexpr std::string_view kFaint = "\033[2m";
constexpr std::string_view kRed = "\033[31m";
constexpr std::string_view kYellow = "\033[33m";
constexpr std::string_view kReset = "\033[m";

struct Row {
  const History::Site* site = nullptr;
  std::vector<double> curve = std::vector<double>(kSparklineWidth);
  double gain = 0;  // in the last minute, or the later half of a shorter run

  double bytes() const { return curve.back(); }
  int Urgency() const {
    return IsSuspect(site->decision) ? 2 : site->decision == Decision::kUndecided ? 1 : 0;
  }
};

double BytesAt(const History::Track& track, size_t time_index) {
  const auto after =
      std::ranges::upper_bound(track.points, time_index, {}, &History::Point::time_index);
  return after == track.points.begin() ? 0 : after[-1].value;
}

size_t TimeIndexAt(const History& history, double seconds) {
  const auto after =
      std::ranges::upper_bound(history.times, seconds, {}, &History::TimePoint::seconds);
  return std::max<ptrdiff_t>(after - history.times.begin() - 1, 0);
}

class ScreenRenderer {
 public:
  ScreenRenderer(const Report& report, const Screen& screen)
      : report_(report), history_(report.history), screen_(screen) {}

  std::vector<std::string> Draw() {
    const Verdict& verdict = report_.verdict;
    Add(kPlain, Headline(report_));
    const bool is_early = verdict.conclusion == Verdict::Conclusion::kTooShort;
    Add(verdict.suspects.empty() ? kBold : kRed,
        is_early ? "Too early to tell." : ConclusionText(report_));
    if (const std::string limit = LimitText(report_.profile, verdict.memory); !limit.empty())
      Add(kPlain, limit);
    if (!verdict.warnings.empty()) {
      Add(kYellow,
          fmt::format(
              "Warning{}: {}",
              verdict.warnings.size() > 1 ? fmt::format(" 1 of {}", verdict.warnings.size()) : "",
              verdict.warnings[0].text));
    }

    DrawProcesses();

    // The sites and the ledger each have a blank line and a heading, and the footer has a line.
    const size_t room = screen_.rows - std::min(screen_.rows, lines_.size() + 5);
    const std::vector<LedgerRow> parts = ChooseParts(room - std::min(room, kFewestSites));
    if (!history_.times.empty()) DrawSites(room - parts.size());
    if (!parts.empty()) {
      Add(kPlain, "");
      AddRow(kBold, "RESIDENT", "CHANGE", {}, "PART");
    }
    for (const LedgerRow& part : parts) {
      AddRow(kPlain, part.at_end, part.change, part.curve, part.label);
    }
    if (!screen_.footer.empty()) {
      lines_.resize(screen_.rows - 1);
      Add(kFaint, screen_.footer);
    }
    return std::move(lines_);
  }

 private:
  void Add(std::string_view style, const std::string& text) {
    const std::string line = Clipped(Printable(text), screen_.columns);
    lines_.push_back(
        screen_.has_colour && !style.empty() ? fmt::format("{}{}{}", style, line, kReset) : line);
  }

  // Adds one row of a table. On a narrow screen, the curve gives way to the name.
  void AddRow(std::string_view style, const std::string& size, const std::string& change,
              const std::vector<double>& curve, const std::string& name) {
    const size_t width = screen_.columns >= 100  ? kSparklineWidth
                         : screen_.columns >= 70 ? kSparklineWidth / 2
                                                 : 0;
    Add(style,
        fmt::format("{:>9} {:>10} {} {}", size, change,
                    curve.empty() ? std::string(width, ' ') : Sparkline(curve, width), name));
  }

  void DrawProcesses() {
    std::vector<ReplicaRow> rows = ReplicaRows(report_, std::max<size_t>(screen_.rows / 5, 1));
    if (rows.empty()) return;
    rows[0] = {"PROCESS", {"VERDICT", "GAINED", "", "RESIDENT"}};
    Add(kPlain, "");
    for (std::string_view style = kBold; const auto& [name, cells] : rows) {
      Add(std::exchange(style, kPlain),
          fmt::format("{:>9} {:>10} {:<10} {}", cells[3], cells[1], cells[0], name));
    }
  }

  // Returns at most that many rows of the ledger. The smallest parts are dropped first.
  std::vector<LedgerRow> ChooseParts(size_t most) const {
    std::vector<LedgerRow> parts = LedgerRows(report_.verdict.memory);
    while (parts.size() > most) {
      parts.erase(std::ranges::min_element(parts, {}, [](const LedgerRow& part) {
        return part.curve.empty() ? 0 : part.curve.back();
      }));
    }
    return parts;
  }

  std::vector<Row> SumSites(size_t recent) const {
    std::vector<size_t> times;
    for (size_t column = 1; column <= kSparklineWidth; ++column) {
      times.push_back(TimeIndexAt(
          history_, history_.times.back().seconds * static_cast<double>(column) / kSparklineWidth));
    }
    std::vector<Row> rows;
    rows.reserve(history_.sites.size());
    for (const History::Site& site : history_.sites) rows.push_back({&site});
    for (const History::Track& track : history_.tracks) {
      Row& row = rows[track.site];
      for (size_t column = 0; column < kSparklineWidth; ++column)
        row.curve[column] += BytesAt(track, times[column]);
      row.gain += BytesAt(track, times.back()) - BytesAt(track, recent);
    }
    std::erase_if(rows, [](const Row& row) { return row.bytes() == 0 && row.Urgency() == 0; });
    std::ranges::stable_sort(rows, std::greater{}, [this](const Row& row) {
      return screen_.by_size ? std::tuple(0, 0.0, row.bytes())
                             : std::tuple(row.Urgency(), std::max(row.gain, 0.0), row.bytes());
    });
    return rows;
  }

  void DrawSites(size_t most) {
    const double now = history_.times.back().seconds;
    const size_t recent = TimeIndexAt(history_, std::max(now / 2, now - kRecentSeconds));
    const std::vector<Row> rows = SumSites(recent);
    Add(kPlain, "");
    AddRow(kBold, "LIVE", "IN " + FormatDuration(now - history_.times[recent].seconds), {}, "SITE");
    for (size_t rank = 0; rank < std::min(rows.size(), most); ++rank) {
      const Row& row = rows[rank];
      const std::array styles{kPlain, kYellow, kRed};
      AddRow(styles[row.Urgency()], FormatBytes(row.bytes()),
             row.gain == 0 ? "" : FormatChange(row.gain), row.curve,
             row.site->name + LeakText(*row.site));
    }
  }

  std::string LeakText(const History::Site& site) const {
    const Verdict& verdict = report_.verdict;
    for (const Finding& leak : verdict.suspects) {
      if (IsSuspect(site.decision) && leak.site.name == site.name && leak.site.kind == site.kind) {
        return (leak.decision == Decision::kLeak ? "  leaks " : "  grows ") +
               verdict.clock.FormatRate(leak.bytes_per_second,
                                        verdict.seconds - leak.since_seconds);
      }
    }
    return site.decision == Decision::kUndecided ? "  undecided" : "";
  }

  const Report& report_;
  const History& history_;
  const Screen& screen_;
  std::vector<std::string> lines_;
};

}  // namespace

std::vector<std::string> DrawScreen(const Report& report, const Screen& screen) {
  return ScreenRenderer(report, screen).Draw();
}

}  // namespace seep
