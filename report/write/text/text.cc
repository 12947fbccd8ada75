#include "report/write/text/text.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <span>
#include <utility>

#include "report/model/escaping.h"
#include "report/model/units.h"
#include "report/write/text/event_text.h"
#include "report/write/text/inspection_text.h"
#include "report/write/wording/evidence_wording.h"
#include "report/write/wording/finding_wording.h"
#include "report/write/wording/headline.h"
#include "report/write/wording/inspection_wording.h"
#include "report/write/wording/reference_wording.h"
#include "report/write/wording/replica_wording.h"
#include "report/write/wording/wording.h"

namespace seep {
namespace {

constexpr size_t kMostSites = 20;
constexpr size_t kMostMarks = 10;

class TextWriter {
 public:
  TextWriter(const Report& report, std::ostream& out)
      : report_(report), verdict_(report.verdict), out_(out) {}

  void Write() {
    Line("seep: {}", Headline(report_));
    const bool is_blind = verdict_.conclusion == Verdict::Conclusion::kBlind;
    if (report_.ShowsOnlyInspection()) {
      WriteGroups("");
      for (const std::string& line : MemberLines(*report_.profile.inspection)) Line("{}", line);
      WriteMemory();
      for (const std::string& line : AllocatorLines(*report_.profile.inspection)) Line("{}", line);
    } else if (report_.shows_memory && (report_.chosen == ViewKind::kLeaks || is_blind)) {
      WriteVerdict();
    } else if (report_.shows_memory) {
      WriteView(report_.view());
      if (report_.IsSnapshot() && !verdict_.memory.history.empty()) WriteMemory();
    }
    if (report_.shows_memory && ShowsReferences() && report_.replicas.empty()) WriteScan();
    for (const View& view : report_.event_views) {
      Line("");
      for (const std::string& line : EventLines(view)) Line("{}", line);
    }
    if (!verdict_.warnings.empty()) Line("");
    for (const Warning& warning : verdict_.warnings) Line("Warning: {}", warning.text);
    if (report_.shows_memory && report_.chosen == ViewKind::kLeaks && !is_blind) {
      HintAtPage("-o leak.html");
    } else if (!report_.shows_memory && !report_.event_views.empty()) {
      HintAtPage(fmt::format("-e {0} -o {0}.html", format::NameOf(report_.event_views[0].event)));
    }
  }

 private:
  template <typename... Args>
  void Line(fmt::format_string<Args...> format, Args&&... args) {
    out_ << Printable(fmt::format(format, std::forward<Args>(args)...)) << '\n';
  }
  void Heading(std::string_view text) {
    Line("");
    Line("{}", text);
  }

  void HintAtPage(std::string_view options) {
    const Profile& profile = report_.profile;
    const bool is_whole_file = (report_.replicas.empty() || report_.is_of_tree) &&
                               !profile.import && !report_.depends_on_options;
    Heading(fmt::format("Flame graph: {} {}",
                        is_whole_file ? "seep report " + ShellQuoted(profile.path) : "add",
                        options));
  }

  void WriteGroups(std::string_view introduction) {
    Heading(fmt::format("{}{}", introduction, HeapText(*report_.profile.inspection)));
    for (const std::string& line : GroupLines(report_)) Line("{}", line);
  }

  void WriteVerdict() {
    Heading(ConclusionText(report_));
    if (const std::string largest = LargestPartText(verdict_); !largest.empty())
      Line("{}", largest);
    for (const std::string& step : NextSteps(report_)) Line("{}", step);
    for (const Finding& suspect : verdict_.suspects) WriteFinding(suspect);
    if (!verdict_.suspects.empty() && !verdict_.undecided.empty()) {
      Heading("Too early to tell");
    }
    for (const Finding& finding : verdict_.undecided) WriteFinding(finding);
    if (const std::string filtered = FilteredText(verdict_); !filtered.empty()) Heading(filtered);
    WriteSuppressed();
    if (!report_.views.empty() && verdict_.suspects.empty() && !report_.view().sites.empty()) {
      WriteView(report_.view());
    }

    if (const std::string limit = LimitText(report_.profile, verdict_.memory); !limit.empty())
      Heading(limit);
    if (report_.ShowsInspection()) WriteGroups("With the memory from before seep attached, ");
    WriteParts();
    WriteHarmless("Large, but not growing", false);
    WriteHarmless("Growing, but not leaking", true);
    if (!verdict_.memory.history.empty() && verdict_.conclusion != Verdict::Conclusion::kBlind) {
      WriteMemory();
    }
    if (report_.replicas.empty() || report_.is_of_tree) WriteMarks();
    WriteReplicas();
    if (verdict_.complete_java_share) {
      Heading(
          fmt::format("Java stacks are complete for {:.1f}% of the bytes allocated from Java code.",
                      std::floor(1000 * *verdict_.complete_java_share) / 10));
    }
  }

  bool ShowsReferences() const {
    return report_.profile.HasRequestedScan() ||
           (report_.chosen == ViewKind::kLeaks &&
            std::ranges::any_of(verdict_.suspects, [](const Finding& suspect) {
              return !suspect.site.references.empty();
            }));
  }

  void WriteScan() {
    Line("");
    for (const std::string& line : ScanLines(report_.profile)) Line("{}", line);
  }

  void WriteReferences(const Site& site, size_t indent) {
    if (!site.references.empty()) Line("{:{}}{}", "", indent, ReferenceText(site));
  }

  void WriteSuppressed() {
    if (!verdict_.suppressed.empty()) Heading("Suppressed");
    for (const Finding& finding : verdict_.suppressed) {
      Line("  {:>8}  {}, by the pattern {}", FormatBytes(finding.site.amount.value),
           finding.site.name, finding.suppression);
    }
  }

  void WriteReplicas() {
    if (!report_.replicas.empty()) Heading(report_.is_of_tree ? "Processes" : "Replicas");
    for (const auto& [name, cells] : ReplicaRows(report_, kMostSites)) {
      Line("  {:<10}  {:>8}  {:>14}  {:>8}  {:>9}  {}", cells[0], cells[1], cells[2], cells[3],
           cells[4], name);
    }
  }

  void WriteMarks() {
    const std::span marks(report_.profile.marks);
    if (!marks.empty())
      Heading(marks.size() > kMostMarks
                  ? fmt::format("The last {} of {} marks", kMostMarks, marks.size())
                  : "Marks");
    for (const Mark& mark : marks.last(std::min(marks.size(), kMostMarks)))
      Line("  {:>9}  {}", verdict_.clock.FormatTime(mark.seconds), mark.name);
  }

  void WriteParts() {
    for (const Finding& finding : verdict_.steady) {
      if (!finding.series.empty()) continue;
      Heading(fmt::format("Not a leak: {}", finding.site.name));
      Line("  {}   {}   {}", AmountText(finding.site.amount), Sparkline(finding.curve),
           ShapeText(finding));
      WriteDetails(finding);
      WriteReasons(finding, 2);
      for (const std::string& note : finding.notes) Line("  {}", note);
      if (!finding.remedy.empty()) Line("  {}", finding.remedy);
    }
  }

  void WriteDetails(const Finding& finding) {
    for (const auto& [label, text] : FindingDetails(finding)) Line("    {:<9}  {}", label, text);
  }

  void WriteSource(const SourceExcerpt& source) {
    Line("    {:<9}  {}", "source", SourceTitle(source));
    for (int number = source.first_line; const std::string& line : source.lines) {
      Line("    {:>9}  {}", fmt::format("{}{}", number == source.site_line ? "> " : "", number),
           line);
      ++number;
    }
  }

  void WriteReasons(const Finding& finding, size_t indent) {
    for (const std::string& sentence : ReasonSentences(finding, verdict_))
      Line("{:{}}{}", "", indent, sentence);
  }

  void WriteHarmless(std::string_view heading, bool growing) {
    for (bool first = true; const Finding& finding : verdict_.steady) {
      if (finding.series.empty() || Grows(finding.trend) != growing) continue;
      if (std::exchange(first, false)) Heading(heading);
      Line("  {:>8}  {}  {:<22}  {}", FormatBytes(finding.site.amount.value),
           Sparkline(finding.curve), ShapeText(finding), finding.site.name);
      WriteReasons(finding, 12);
      WriteReferences(finding.site, 12);
    }
  }

  void WriteFinding(const Finding& finding) {
    const Site& site = finding.site;
    Line("");
    std::vector<std::string> figures{AmountText(site.amount), GrowthText(finding, verdict_),
                                     CountText(finding), Sparkline(finding.curve),
                                     SpreadText(finding, report_)};
    if (finding.decision != Decision::kLeak) figures.emplace_back(ShapeText(finding));
    std::erase(figures, "");
    Line("  {}", fmt::join(figures, "   "));
    Line("  {}", site.name);
    WriteDetails(finding);
    if (finding.source) WriteSource(*finding.source);
    WriteReasons(finding, 2);
    if (!finding.remedy.empty()) Line("  {}", finding.remedy);
    for (const std::string& note : finding.notes) Line("  {}", note);
  }

  void WriteMemory() {
    const bool is_snapshot = report_.IsSnapshot();
    Heading(is_snapshot ? "Resident memory"
                        : fmt::format("{:<25}{:>10}{:>12}", "Resident memory", "at end", "change"));
    for (const LedgerRow& row : LedgerRows(verdict_.memory)) {
      const std::string history =
          fmt::format("{:>12}{}", row.change, row.curve.empty() ? "" : "  " + Sparkline(row.curve));
      Line("  {:<23}{:>10}{}", row.label, row.at_end, is_snapshot ? "" : history);
    }
    for (const std::string& note : LedgerNotes(verdict_.memory)) Line("  {}", note);
  }

  void WriteView(const View& view) {
    Heading(ViewTitle(view));
    if (!view.sites.empty()) Line("");
    Amount rest;
    for (size_t rank = 0; const Site& site : view.sites) {
      if (rank++ < kMostSites) {
        WriteRow(site.amount, view.total, CountText(site),
                 site.classes.empty()
                     ? site.name
                     : site.name + ": " + SharesText(site.classes, site.amount.value, 2));
        if (view.kind == ViewKind::kLive) WriteReferences(site, 48);
      } else {
        rest += site.amount;
      }
    }
    if (view.sites.size() > kMostSites) {
      WriteRow(rest, view.total, BlocksText(rest),
               FormatCount(static_cast<double>(view.sites.size() - kMostSites), "other site"));
    }
  }

  void WriteRow(const Amount& amount, const Amount& total, const std::string& count,
                const std::string& name) {
    Line("  {:>14}  {:>5.1f}%  {:>18}  {}", AmountText(amount),
         total.value > 0 ? 100 * amount.value / total.value : 0, count, name);
  }

  const Report& report_;
  const Verdict& verdict_;
  std::ostream& out_;
};

}  // namespace

void WriteText(const Report& report, std::ostream& out) { TextWriter(report, out).Write(); }

}  // namespace seep
