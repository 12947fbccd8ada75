#include "report/write/wording/reference_wording.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "report/model/units.h"
#include "report/write/wording/inspection_wording.h"

namespace seep {
namespace {

constexpr size_t kMostReferrers = 3;

struct ReferrerWords {
  std::string_view key;
  std::string_view text;
};

constexpr std::array<ReferrerWords, 7> kReferrerWords = {{
    {"nothing", "nothing"},
    {"global", "an unnamed global"},
    {"stack", "a thread's stack"},
    {"java_heap", "the Java heap"},
    {"heap", "other heap memory"},
    {"mapping", "mapped memory"},
    {"lost_block", "blocks that are lost themselves"},
}};

double ShareOf(const Site& site, Referrer referrer) {
  const auto found = std::ranges::find(site.references, referrer, &Reference::referrer);
  return found == site.references.end() ? 0 : found->bytes / ScannedBytes(site);
}

// A scan cannot follow a block that was not sampled, so only an inspection can tell what is behind
// it.
bool IsBehindUnsampledBlocks(const Site& site) {
  return site.references.empty() || ShareOf(site, Referrer::kHeap) >= 0.5;
}

std::string LostText(const Site& site) {
  const double directly = ShareOf(site, Referrer::kNothing);
  const double indirectly = ShareOf(site, Referrer::kLostBlock);
  const std::string lost = FormatShare(LostShare(site));
  if (IsBehindUnsampledBlocks(site) && !site.holder) {
    return fmt::format(
        "{}: other heap blocks point to {}, and may be lost themselves. While the process runs, "
        "seep inspect PID tells",
        LostShare(site) == 0 ? "unknown" : "at least " + lost,
        LostShare(site) == 0 ? "it" : "most of the rest");
  }
  if (LostShare(site) == 0) return "0%: all of it is still referenced";
  if (indirectly == 0) return lost + ": nothing points to it";
  if (directly == 0) return lost + ": only lost blocks point to it";
  return fmt::format("{}: nothing points to {}, and only lost blocks to {}", lost,
                     FormatShare(directly), FormatShare(indirectly));
}

std::string ReferrerText(const Reference& reference) {
  if (!reference.name.empty()) return "the global " + reference.name;
  const std::string_view text = kReferrerWords[static_cast<size_t>(reference.referrer)].text;
  return fmt::format("{}{}{}", text, reference.module.empty() ? "" : " of ",
                     FileName(reference.module));
}

// Lists the referrers that hold the site. Not all of it may be lost.
std::string HoldersText(const Site& site) {
  if (site.references.size() == 1) return ReferrerText(site.references[0]);
  std::vector<std::string> parts;
  for (const double whole = ScannedBytes(site); const Reference& reference : site.references) {
    if (IsLost(reference.referrer)) continue;
    parts.push_back(
        fmt::format("{} ({})", ReferrerText(reference), FormatShare(reference.bytes / whole)));
  }
  if (const size_t count = parts.size(); count > kMostReferrers) {
    parts.resize(kMostReferrers);
    parts.push_back(fmt::format("and {} more", count - kMostReferrers));
  }
  return fmt::format("{}", fmt::join(parts, ", "));
}

}  // namespace

std::string_view ReferrerKey(Referrer referrer) {
  return kReferrerWords[static_cast<size_t>(referrer)].key;
}

double LostShare(const Site& site) {
  if (std::ranges::all_of(site.references, IsLost, &Reference::referrer)) return 1;
  return ShareOf(site, Referrer::kNothing) + ShareOf(site, Referrer::kLostBlock);
}

bool IsLostByInspection(const Site& site) {
  return site.holder && site.holder->root == Holder::Root::kLost && IsBehindUnsampledBlocks(site);
}

std::vector<std::string> HolderPath(const Site& site) {
  if (site.holder && site.holder->root != Holder::Root::kLost) return site.holder->path;
  if (site.references.empty()) return {};
  const Reference& holder = site.references[0];
  const bool is_root = !IsLost(holder.referrer) && holder.referrer != Referrer::kHeap;
  if (!is_root || holder.bytes < ScannedBytes(site) / 2) return {};
  return {holder.name.empty() ? ReferrerText(holder) : holder.name};
}

std::vector<Detail> ReferenceDetails(const Site& site) {
  if (site.holder && site.holder->root != Holder::Root::kLost) {
    std::vector<Detail> details{{kHeldBy, HolderText(*site.holder)}};
    if (!site.references.empty() && LostShare(site) > 0)
      details.insert(details.begin(), {"lost", LostText(site)});
    return details;
  }
  if (IsLostByInspection(site)) return {{"lost", "most of it: " + LostHolderText(*site.holder)}};
  if (site.references.empty()) return {};
  const double lost = LostShare(site);
  std::vector<Detail> details{{"lost", LostText(site)}};
  if (lost < 1) details.push_back({kHeldBy, HoldersText(site)});
  return details;
}

std::string ReferenceText(const Site& site) {
  if (site.references.empty()) return "";
  if (IsLostByInspection(site)) return "mostly lost: " + LostHolderText(*site.holder);
  const double lost = LostShare(site);
  const bool has_path = site.holder && site.holder->root != Holder::Root::kLost;
  const std::string holders = lost == 1  ? ""
                              : has_path ? HolderText(*site.holder)
                                         : HoldersText(site);
  if (lost == 0) return "held by " + holders;
  return FormatShare(lost) + " lost" + (lost < 1 ? "; held by " + holders : "");
}

std::vector<std::string> ScanLines(const Profile& profile) {
  if (profile.scans.empty()) return {};
  const Scan& scan = *profile.LastScan();
  std::vector<std::string> lines{
      fmt::format("References are from a scan of {} at {}, which took {}.", FormatBytes(scan.bytes),
                  profile.clock().FormatTime(scan.seconds), FormatNanos(scan.duration * 1e9))};
  if (!scan.is_automatic) {
    lines.emplace_back(
        "A lost block can look referenced if a stale pointer to it remains, or if another lost "
        "block that was not sampled points to it.");
  }
  lines.emplace_back(
      "A block can look lost if the only pointer to it is encoded, or is held in a register or by "
      "the kernel.");
  if (scan.swapped_bytes > 0) {
    lines.push_back(fmt::format("{} was in swap and was not scanned: what it holds looks lost.",
                                FormatBytes(scan.swapped_bytes)));
  }
  return lines;
}

double ScannedBytes(const Site& site) {
  double bytes = 0;
  for (const Reference& reference : site.references) bytes += reference.bytes;
  return bytes;
}

}  // namespace seep
