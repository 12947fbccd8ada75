#include "report/write/wording/finding_wording.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <span>
#include <utility>

#include "report/model/platform/system_libraries.h"
#include "report/write/wording/reference_wording.h"
#include "report/write/wording/wording.h"

namespace seep {
namespace {

constexpr size_t kMostLines = 4;
constexpr size_t kMostCallers = 3;
constexpr size_t kMostReplicas = 5;

// Returns whether a caller is listed. The frames that start a thread, reflection, and the adapters
// of the standard library say nothing.
bool IsWorthShowing(const Frame& frame) {
  const std::string module = FileName(frame.module);
  if (frame.kind == FrameKind::kJava) return frame.function.find(".reflect.") == std::string::npos;
  return frame.function != "_start" && !frame.function.starts_with("std::") &&
         !IsLibcFile(module) && !module.starts_with("libstdc++") && module != "libjvm.so" &&
         module != "libjli.so";
}

// Returns what lies between a site and the allocator, as in "java.util.zip.Deflater.<init> >
// deflateInit2_ > malloc".
std::string ThroughText(const Site& site) {
  if (site.stack.empty()) return "";
  // The first function of each Java class or native module tells the story; the rest is detail.
  std::vector<std::string_view> names;
  std::string_view last_unit;
  const size_t outermost = std::min(site.frame, site.stack.size());
  for (size_t at = outermost; at-- > 0;) {
    const Frame& frame = *site.stack[at];
    const std::string_view function = frame.function;
    const std::string_view unit =
        frame.kind == FrameKind::kJava ? function.substr(0, function.rfind('.')) : frame.module;
    const bool is_glue =
        at + 1 < outermost && (function.starts_with("Java_") || function.starts_with("Unsafe_") ||
                               function == "os::malloc");
    const bool is_own_code =
        !frame.module.empty() && outermost < site.stack.size() && outermost <= 4;
    if (at == 0 || ((unit != last_unit || is_own_code) && !is_glue)) names.push_back(function);
    last_unit = unit;
  }
  constexpr size_t kMostNames = 5;
  if (names.size() > kMostNames) {
    names.erase(names.begin() + 1, names.end() - (kMostNames - 1));
    names.insert(names.begin() + 1, "...");
  }
  return fmt::format("{}", fmt::join(names, " > "));
}

// Adds the first few callers. Frames that have no name, or that only allocate, do not use up the
// callers that are shown.
void AddCallers(const Site& site, std::vector<Detail>& details) {
  const auto add = [&](std::string text) {
    details.push_back({details.empty() ? "called by" : "", std::move(text)});
  };
  size_t end = site.stack.size();
  while (end > 0 && !IsWorthShowing(*site.stack[end - 1])) --end;
  const auto is_recursive = [&](size_t at) {
    return site.stack[at]->is_named && at >= site.frame + 2 &&
           site.stack[at]->function_id == site.stack[at - 1]->function_id &&
           site.stack[at]->function_id == site.stack[at - 2]->function_id;
  };
  size_t telling = 0;
  size_t left_out = 0;
  for (size_t at = site.frame + 1; at <= end; ++at) {
    const bool is_shown = at < end && IsWorthShowing(*site.stack[at]) && !is_recursive(at) &&
                          telling < kMostCallers && details.size() < 3 * kMostCallers;
    if (left_out > 0 && (is_shown || at == end))
      add(fmt::format("({} left out)",
                      FormatCount(static_cast<double>(std::exchange(left_out, 0)), "frame")));
    if (is_shown) add(site.stack[at]->Describe());
    if (is_shown && site.stack[at]->is_named &&
        site.stack[at]->function_id != site.stack[at - 1]->function_id &&
        !SoundsLikeAllocator(*site.stack[at]))
      ++telling;
    if (!is_shown) ++left_out;
  }
}

void AddShares(std::string_view label, const std::vector<Share>& shares, size_t most,
               std::vector<Detail>& details) {
  for (size_t at = 0; at < std::min(shares.size(), most); ++at) {
    details.push_back({at == 0 ? label : "",
                       fmt::format("{:>8}  {}", FormatBytes(shares[at].value), shares[at].name)});
  }
}

}  // namespace

std::string SharesText(const std::vector<Share>& shares, double whole, size_t most) {
  if (shares.size() == 1 && shares[0].value > 0.995 * whole) return shares[0].name;
  std::vector<std::string> parts;
  for (const Share& share : std::span(shares).first(std::min(shares.size(), most))) {
    parts.push_back(fmt::format("{} {}", share.name, FormatShare(share.value / whole)));
  }
  if (shares.size() > most) parts.push_back(fmt::format("and {} more", shares.size() - most));
  return fmt::format("{}", fmt::join(parts, ", "));
}

std::string CountText(const Site& site) {
  if (site.stack.empty()) return "";
  if (site.kind == Kind::kMetaspace) return "metaspace";
  if (site.kind == Kind::kMalloc) return BlocksText(site.amount);
  return site.amount.count < 0.5 ? "" : FormatCount(site.amount.count, CountedNoun(site.kind));
}

std::string CountText(const Finding& finding) {
  return finding.count ? FormatCount(finding.count->number, finding.count->unit)
                       : CountText(finding.site);
}

std::string GrowthText(const Finding& finding, const Verdict& verdict) {
  if (finding.bytes_per_second == 0 && finding.areas_per_second == 0) return "";
  std::string text =
      verdict.clock.FormatRate(finding.bytes_per_second, verdict.seconds - finding.since_seconds);
  if (finding.bytes_per_second == 0 && finding.areas_per_second > 0) {
    text = fmt::format("+{}/min", FormatCount(60 * finding.areas_per_second, "mapping"));
  }
  if (finding.in_steps) text += " in steps";
  if (finding.since_seconds > 0) {
    text += fmt::format(" from {} on", verdict.clock.FormatTime(finding.since_seconds));
  }
  return text;
}

std::string RemedyText(const Finding& finding) {
  if (!finding.remedy.empty() || !IsSuspect(finding.decision) || finding.series.empty())
    return finding.remedy;
  switch (finding.site.kind) {
    case Kind::kMalloc:
      return "Free what this allocates on every path, or bound the container that keeps it.";
    case Kind::kPool:
      return "Give these blocks back to their pool on every path, or bound the container that "
             "keeps them.";
    case Kind::kThread:
      return "End and join these threads, or take them from a bounded pool.";
    case Kind::kJavaObject:
      return "Drop the references to these objects, or bound the collection that keeps them.";
    case Kind::kMetaspace:
      return "Load these classes once, or let go of their class loaders.";
    default:
      return "Unmap what this maps on every path, or reuse the mappings.";
  }
}

std::string SpreadText(const Finding& finding, const Report& report) {
  if (report.replicas.empty()) return "";
  return fmt::format("in {} of {} {}", finding.replicas.size(), report.replicas.size(),
                     report.is_of_tree ? "processes" : "replicas");
}

std::string SourceTitle(const SourceExcerpt& source) {
  return source.path +
         (source.is_newer ? " (modified since the recording, so its lines may have moved)" : "");
}

std::vector<Detail> FindingDetails(const Finding& finding) {
  const Site& site = finding.site;
  std::vector<Detail> details;
  AddCallers(site, details);
  const bool makes_objects = !site.classes.empty() && site.frame == 1;
  if (std::string through = ThroughText(site); !through.empty() && !makes_objects) {
    details.push_back({"through", std::move(through)});
  }
  if (!site.classes.empty()) {
    details.push_back({site.classes.size() == 1 ? "class" : "classes",
                       SharesText(site.classes, site.amount.value)});
  }
  if (finding.held.value > 1.1 * site.amount.value)
    details.push_back({"holds", FormatBytes(finding.held.value) + " in all"});
  std::ranges::move(ReferenceDetails(site), std::back_inserter(details));
  if (site.lines.size() > 1) AddShares("by line", site.lines, kMostLines, details);
  if (site.stack_count > std::max<size_t>(1, site.lines.size())) {
    details.push_back({"stacks", fmt::format("{}; the heaviest is shown", site.stack_count)});
  }
  if (std::ranges::any_of(site.threads, [](const Share& thread) { return !thread.name.empty(); })) {
    details.push_back({site.threads.size() == 1 ? "thread" : "threads",
                       SharesText(site.threads, site.amount.value)});
  }
  std::ranges::move(RangeDetails(finding), std::back_inserter(details));
  const bool is_of_tree = !finding.processes.empty();
  AddShares(is_of_tree ? "processes" : "replicas",
            is_of_tree ? finding.processes : finding.replicas, kMostReplicas, details);
  if (finding.replicas.size() > kMostReplicas) {
    details.push_back({"", fmt::format("and {} more", finding.replicas.size() - kMostReplicas)});
  }
  return details;
}

}  // namespace seep
