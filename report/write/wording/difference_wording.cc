#include "report/write/wording/difference_wording.h"

#include <fmt/core.h>

#include <algorithm>

#include "report/model/units.h"
#include "report/write/wording/headline.h"
#include "report/write/wording/wording.h"

namespace seep {

std::string Headline(const Difference& difference) {
  const auto describe = [](const Difference::Side& side) {
    const Profile& profile = side.profile;
    if (profile.IsInspection())
      return fmt::format("{} in {}", ProcessName(profile.process), FileName(profile.path));
    if (profile.import && profile.snapshot_reason)
      return fmt::format("{} {}", profile.import->noun, FileName(profile.path));
    return fmt::format("{} after {}", ProcessName(profile.process),
                       profile.clock().FormatTime(side.seconds));
  };
  std::string text =
      fmt::format("From {} to {}.", describe(difference.before), describe(difference.after));
  if (!StaysLive(difference.event))
    text = fmt::format("{}. {}", InfoOf(difference.event).title, text);
  if (!difference.filter.empty()) text += " " + difference.filter;
  const auto before = static_cast<double>(difference.before.memory.last().resident);
  const auto after = static_cast<double>(difference.after.memory.last().resident);
  if (before == 0 || after == 0) return text;
  return fmt::format("{} Resident memory went from {} to {}.", text, FormatBytes(before),
                     FormatBytes(after));
}

std::string ConclusionText(const Difference& difference) {
  const auto count = [&](double sign) {
    return static_cast<double>(std::ranges::count_if(difference.sites, [sign](const Change& site) {
      return !site.IsWithinError() && sign * site.bytes() > 0;
    }));
  };
  if (count(1) + count(-1) == 0) {
    const Profile& after = difference.after.profile;
    if (!difference.sites.empty()) return "No site changed by more than the sampling error.";
    return after.import || !StaysLive(difference.event) || after.ticks.back().interval == 0
               ? "No site changed."
               : "No sample changed. Small changes show only in a recording with --interval 0.";
  }
  return fmt::format("{} in all: {} grew and {} shrank.", ChangeText(difference.total),
                     FormatCount(count(1), "site"), FormatCount(count(-1)));
}

std::string ChangeText(const Change& change) {
  return FormatChange(change.bytes(), change.unit()) +
         (change.Error() < 1 ? "" : " ±" + FormatValue(change.Error(), change.unit()));
}

std::string CountChangeText(const Change& change) {
  if (change.kind == Kind::kMetaspace) return "metaspace";
  if (change.before.count + change.after.count == 0) return "";
  return (change.blocks() <= -0.5 ? "-" : "+") +
         FormatCount(std::abs(change.blocks()), CountedNoun(change.kind));
}

std::string_view StatusKey(const Change& change) {
  if (change.before.count == 0 && change.before.value == 0) return "new";
  if (change.after.count == 0 && change.after.value == 0) return "vanished";
  return change.bytes() >= 0 ? "grew" : "shrank";
}

std::string BeforeAfterText(const Change& change) {
  const std::string_view status = StatusKey(change);
  if (status == "new" || status == "vanished") return std::string(status);
  return fmt::format("from {} to {}", FormatValue(change.before.value, change.unit()),
                     FormatValue(change.after.value, change.unit()));
}

bool HasLedgers(const Difference& difference) {
  const Ledger& before = difference.before.memory;
  const Ledger& after = difference.after.memory;
  return !before.history.empty() && !after.history.empty() &&
         before.is_measured == after.is_measured;
}

std::vector<LedgerRow> LedgerRows(const Difference& difference) {
  if (!HasLedgers(difference)) return {};
  Ledger both{difference.after.memory.is_measured,
              {difference.before.memory.last(), difference.after.memory.last()}};
  both.history[0].seconds = 0;
  std::vector<LedgerRow> rows = LedgerRows(both);
  for (LedgerRow& row : rows) row.curve.clear();
  return rows;
}

}  // namespace seep
