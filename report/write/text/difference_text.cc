#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "report/model/escaping.h"
#include "report/model/units.h"
#include "report/write/text/text.h"
#include "report/write/wording/difference_wording.h"

namespace seep {
namespace {

constexpr size_t kMostListedChanges = 15;
constexpr size_t kMostWithinError = 5;

void WriteSites(std::string_view heading, const std::vector<Change>& sites, size_t most,
                std::vector<std::string>& lines) {
  if (sites.empty()) return;
  lines.insert(lines.end(), {"", std::string(heading)});
  double rest = 0;
  for (size_t rank = 0; const Change& change : sites) {
    if (rank++ >= most) {
      rest += change.bytes();
      continue;
    }
    lines.push_back(fmt::format("  {:<22}{:>18}  {:>25}  {}", ChangeText(change),
                                CountChangeText(change), BeforeAfterText(change), change.site));
  }
  if (sites.size() > most) {
    lines.push_back(
        fmt::format("  {:<22}in {}", FormatChange(rest, sites[0].unit()),
                    FormatCount(static_cast<double>(sites.size() - most), "other site")));
  }
}

}  // namespace

void WriteText(const Difference& difference, std::ostream& out) {
  std::vector<std::string> lines{"seep: " + Headline(difference), "", ConclusionText(difference)};
  std::vector<Change> grown;
  std::vector<Change> shrunk;
  std::vector<Change> unclear;
  for (const Change& site : difference.sites)
    (site.IsWithinError() ? unclear : site.bytes() > 0 ? grown : shrunk).push_back(site);
  std::ranges::reverse(shrunk);
  std::ranges::stable_sort(unclear, std::greater{},
                           [](const Change& site) { return std::abs(site.bytes()); });
  WriteSites("Grew", grown, kMostListedChanges, lines);
  WriteSites("Shrank", shrunk, kMostListedChanges, lines);
  WriteSites("Within sampling error", unclear, kMostWithinError, lines);

  const std::vector<LedgerRow> rows = LedgerRows(difference);
  if (!rows.empty())
    lines.insert(lines.end(),
                 {"", fmt::format("{:<25}{:>10}{:>12}", "Resident memory", "after", "change")});
  for (const LedgerRow& row : rows)
    lines.push_back(fmt::format("  {:<23}{:>10}{:>12}", row.label, row.at_end, row.change));
  if (!difference.warnings.empty()) lines.emplace_back();
  for (const Warning& warning : difference.warnings) lines.push_back("Warning: " + warning.text);
  const Profile& before = difference.before.profile;
  const Profile& after = difference.after.profile;
  lines.insert(lines.end(),
               {"", before.time_range || after.time_range || !difference.filter.empty() ||
                            difference.event != Event::kMemory
                        ? "Flame graph: add -o diff.html"
                        : fmt::format("Flame graph: seep diff {} {} -o diff.html",
                                      ShellQuoted(before.path), ShellQuoted(after.path))});
  for (const std::string& line : lines) out << Printable(line) << '\n';
}

}  // namespace seep
