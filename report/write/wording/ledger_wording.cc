#include "report/write/wording/ledger_wording.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <csignal>

#include "report/model/units.h"

namespace seep {
namespace {

constexpr size_t kMostNamed = 4;

struct PartWords {
  std::string_view key;
  std::string_view label;
};

constexpr std::array<PartWords, Breakdown::kPartCount> kParts = {{
    {"malloc_live", "malloc, in use"},
    {"allocator_retained", "retained by allocator"},
    {"pools_in_use", "pools, in use"},
    {"pools_free", "pools, free"},
    {"anonymous_mappings", "anonymous mappings"},
    {"mapped_files", "mapped files and code"},
    {"shared_memory", "shared memory"},
    {"thread_stacks", "thread stacks"},
    {"java_heap", "Java heap"},
    {"metaspace", "metaspace"},
    {"code_cache", "code cache"},
    {"gc_tables", "GC tables"},
    {"other_jvm", "other JVM"},
    {"seep", "seep itself"},
    {"before_attach", "from before attaching"},
    {"unexplained", "unexplained"},
}};

double BytesOf(const Breakdown& breakdown, size_t part) {
  return static_cast<double>(breakdown.parts[part]);
}

std::vector<double> CurveOf(const Ledger& ledger, size_t part) {
  std::vector<double> curve;
  for (size_t point = 1; point <= kCurvePoints; ++point) {
    const double seconds = ledger.last().seconds * static_cast<double>(point) / kCurvePoints;
    const auto after = std::ranges::upper_bound(ledger.history, seconds, {}, &Breakdown::seconds);
    curve.push_back(BytesOf(after == ledger.history.begin() ? *after : after[-1], part));
  }
  return curve;
}

}  // namespace

std::string_view PartKey(Breakdown::Part part) { return kParts[part].key; }

std::string_view PartLabel(const Ledger& ledger, size_t part) {
  return !ledger.is_measured && part == Breakdown::kUnexplained ? "all else" : kParts[part].label;
}

std::vector<LedgerRow> LedgerRows(const Ledger& ledger) {
  std::vector<LedgerRow> rows;
  for (size_t part = 0; part < Breakdown::kPartCount && !ledger.history.empty(); ++part) {
    const std::vector<double> curve = CurveOf(ledger, part);
    if (std::ranges::max(curve) == 0 && BytesOf(ledger.first(), part) == 0 &&
        part != Breakdown::kUnexplained)
      continue;
    const double last = BytesOf(ledger.last(), part);
    const bool is_large =
        std::ranges::max(curve) >= static_cast<double>(ledger.last().resident) / 100;

    rows.push_back({std::string(PartLabel(ledger, part)), FormatBytes(last),
                    FormatChange(last - BytesOf(ledger.first(), part)),
                    ledger.is_measured && is_large ? curve : std::vector<double>(), last});
  }
  return rows;
}

std::vector<std::string> LedgerNotes(const Ledger& ledger) {
  std::vector<std::string> notes;
  const double notable = static_cast<double>(ledger.last().resident) / 20;
  if (ledger.heap_in_use >
      BytesOf(ledger.last(), Breakdown::kMallocLive) + notable + ledger.heap_error) {
    notes.push_back(fmt::format(
        "malloc has handed out {}. The table counts only what is resident; the rest is untouched "
        "or swapped out{}.",
        FormatBytes(ledger.heap_in_use),
        ledger.last().parts[Breakdown::kBeforeAttach] > 0
            ? ", or was freed through a pointer to free that is older than the recording"
            : ""));
  }
  if (ledger.last().parts[Breakdown::kBeforeAttach] > 0) {
    notes.emplace_back(
        "Memory from before attaching has no stacks. It consists of older blocks, free space and "
        "mappings.");
  }
  if (BytesOf(ledger.first(), Breakdown::kBeforeAttach) -
          BytesOf(ledger.last(), Breakdown::kBeforeAttach) >
      notable) {
    notes.emplace_back(
        "New blocks have taken the place of older blocks or free space. For the heap's net growth, "
        "add the change of \"from before attaching\" to malloc's.");
  }
  if (ledger.heap_error > notable) {
    notes.push_back(fmt::format(
        "The split between in use and retained is estimated from samples, to within ±{}.",
        FormatBytes(ledger.heap_error)));
  }
  if (ledger.transparent_huge.value_or(0) > 0) {
    notes.push_back(fmt::format("{} of this is in transparent huge pages.",
                                FormatBytes(*ledger.transparent_huge)));
  }
  if (ledger.swapped > 0) {
    notes.push_back(fmt::format("Another {} is swapped out, and is not counted above.",
                                FormatBytes(ledger.swapped)));
  }
  if (ledger.memory_files > 0) {
    notes.push_back(fmt::format(
        "Another {} is in memfds and tmpfs files. It is not mapped, so RSS leaves it out.",
        FormatBytes(ledger.memory_files)));
  }
  if (ledger.hugetlb > 0) {
    notes.push_back(
        fmt::format("Another {} is in reserved huge pages (hugetlbfs), which RSS leaves out.",
                    FormatBytes(ledger.hugetlb)));
  }
  if (ledger.carried_from_seconds) {
    notes.push_back(
        fmt::format("This breakdown was last measured after {}. Later growth is estimated from the "
                    "recorded allocations.",
                    FormatDuration(*ledger.carried_from_seconds)));
  }
  return notes;
}

std::string LimitText(const Profile& profile, const Ledger& ledger) {
  if (!ledger.memory_limit) return "";
  const auto& [limit, used, seconds_left] = *ledger.memory_limit;
  std::string state = fmt::format(
      "The cgroup uses {} of its {} memory limit{}.", FormatBytes(used), FormatBytes(limit),
      ledger.limit_throttles ? " (memory.high), at which the kernel slows it down" : "");
  const auto& termination = profile.process.termination;
  if (termination && termination->signal == SIGKILL && used >= 0.9 * limit &&
      !ledger.limit_throttles) {
    return state + " So the kill was probably the OOM killer's.";
  }
  if (used >= limit) return state + " The limit has been reached.";
  if (!seconds_left) return state;
  return fmt::format("{} At this rate the limit is reached in {}.", state,
                     FormatDuration(*seconds_left));
}

std::vector<Detail> RangeDetails(const Finding& finding) {
  std::vector<Detail> details;
  if (finding.usage) {
    std::vector<std::string> sizes{FormatBytes(finding.usage->resident)};
    if (finding.usage->swapped > 0)
      sizes.push_back(FormatBytes(finding.usage->swapped) + " swapped out");
    if (finding.usage->reserved > 0 && finding.site.kind != Kind::kThread) {
      sizes.push_back(FormatBytes(finding.usage->reserved) + " of its addresses are inaccessible");
    }
    details.push_back({"resident", fmt::format("{}", fmt::join(sizes, "; "))});
  }
  if (finding.site.kind == Kind::kMapping && finding.calls > finding.site.amount.count) {
    details.push_back({"calls", FormatCount(finding.calls)});
  }
  for (size_t at = 0; at < std::min(finding.files.size(), kMostNamed); ++at) {
    const MappedFile& file = finding.files[at];
    details.push_back({at > 0                    ? ""
                       : finding.file_count == 1 ? "file"
                                                 : "files",
                       fmt::format("{}{}, {}", file.path, file.is_deleted ? " (deleted)" : "",
                                   FormatBytes(file.bytes))});
  }
  if (finding.file_count > kMostNamed) {
    details.push_back({"", fmt::format("and {} more", finding.file_count - kMostNamed)});
  }
  for (bool first = true; const Census::Range& range : finding.ranges) {
    details.push_back(
        {std::exchange(first, false) ? "addresses" : "",
         fmt::format("{:x}-{:x}  {} resident{}{}", range.start, range.end,
                     FormatBytes(range.resident), range.name.empty() ? "" : "  ", range.name)});
  }
  return details;
}

}  // namespace seep
