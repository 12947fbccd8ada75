#include "report/verdict/caveats.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>
#include <span>

#include "report/model/units.h"
#include "report/verdict/children.h"
#include "report/verdict/parameters.h"

namespace seep {
namespace {

constexpr double kShareWorthAWarning = 0.05;

void MeasureCompleteness(const AttributedProfile& attributed, Verdict& verdict) {
  struct Count {
    double all = 0;
    double complete = 0;
  } native, java;
  double overflow = 0;
  for (const uint32_t index : attributed.Of({Kind::kMalloc, Kind::kMapping, Kind::kJavaObject})) {
    const Stack& stack = attributed.attributions[index].stack;
    const double bytes = attributed.series[index]->At(SIZE_MAX).allocated.value;
    for (Count* count : {&native, ReachesJava(stack) ? &java : nullptr}) {
      if (count == nullptr) continue;
      count->all += bytes;
      count->complete += std::ranges::count(stack, FrameKind::kGap, &Frame::kind) > 0 ? 0 : bytes;
    }
    if (stack.back()->function == kTableFullName) overflow += bytes;
  }
  if (native.all > 0) verdict.complete_share = native.complete / native.all;
  if (java.all > 0) verdict.complete_java_share = java.complete / java.all;
  if (overflow > 0) {
    verdict.warnings.push_back(
        {"table_full", fmt::format("The table of stacks filled up. {} were allocated from stacks "
                                   "that did not fit; they count under [table full], some with "
                                   "their innermost frames. --max-memory gives it more room.",
                                   FormatBytes(overflow))});
  } else if (verdict.complete_share < 1 - kShareWorthAWarning &&
             native.all - native.complete >= verdict.smallest_leak) {
    verdict.warnings.push_back(
        {"incomplete_stacks", fmt::format("{:.0f}% of the allocated bytes have an incomplete "
                                          "stack, marked in [brackets] where frames are missing.",
                                          100 * (1 - verdict.complete_share))});
  }
}

// Adds the modules whose unnamed code has a notable share of a periodic event.
void AddBusyModulesWithoutNames(const AttributedProfile& attributed, Event event,
                                std::set<std::string>& modules) {
  std::map<std::string, double> nameless;
  double all = 0;
  for (const uint32_t index : attributed.Of({KindOf(event)})) {
    const Stack& stack = attributed.attributions[index].stack;
    const Frame& leaf = *stack[stack.size() > 1 && stack[0]->kind == FrameKind::kClass ? 1 : 0];
    const double value = attributed.series[index]->At(SIZE_MAX).allocated.value;
    all += value;
    if (!leaf.is_named) nameless[leaf.module] += value;
  }
  for (const auto& [module, value] : nameless) {
    if (value > kShareWorthAWarning * all) modules.insert(module);
  }
}

// A distribution's files have debug packages. Nothing tells whether any other file is the user's
// own.
std::string_view SymbolAdvice(std::string_view module) {
  const bool is_packaged = (module.starts_with("/usr/") && !module.starts_with("/usr/local/")) ||
                           module.starts_with("/lib");
  return is_packaged ? "Install its debug symbols (a -dbgsym or -debuginfo package) or set "
                       "DEBUGINFOD_URLS, and run seep report again."
                     : "If you have its debug file, or can get it from its vendor, pass the folder "
                       "to seep report with --debug-dir. If you build it yourself, compile with -g "
                       "and do not strip it.";
}

// Advises installing debug symbols, but only where a site that is shown, or a notable share of CPU
// time, would read better with them.
void HintAtSymbols(const AttributedProfile& attributed, Verdict& verdict) {
  std::set<std::string> stripped;
  for (const Event event : ListOf(EventsWhere(&EventInfo::is_periodic)))
    AddBusyModulesWithoutNames(attributed, event, stripped);
  std::set<std::string> without_lines;
  for (const auto* findings : verdict.Shown()) {
    for (const Finding& finding : *findings) {
      const Site& site = finding.site;
      for (size_t at = site.frame + 1; site.frame < site.stack.size() && at-- > 0;) {
        const Frame& frame = *site.stack[at];
        if (frame.function.starts_with("java.")) break;  // what the JDK calls is no help
        const bool is_prominent = at == site.frame || findings == &verdict.suspects;
        if (!frame.is_named && is_prominent) stripped.insert(frame.module);
        if (at == site.frame && frame.kind == FrameKind::kNative && frame.file.empty()) {
          without_lines.insert(frame.module);
        }
      }
    }
  }
  without_lines.insert(stripped.begin(), stripped.end());
  for (const std::string& module : without_lines) {
    if (module.empty() || std::ranges::count(verdict.warnings, module, &Warning::module) > 0)
      continue;
    verdict.warnings.push_back(
        {"no_symbols",
         fmt::format("{} {}. {}", module,
                     stripped.contains(module) ? "is stripped, so some frames are shown as offsets"
                                               : "has no line numbers",
                     SymbolAdvice(module)),
         module});
  }
}

// A process with one thread can grow and be killed before seep has had a turn.
bool GrewUnrecorded(const Profile& profile) {
  // The peak includes the tool's own pages, from before the program was executed.
  constexpr double kLeastBytes = 32 << 20;
  constexpr double kLeastShare = 0.25;
  const auto& termination = profile.process.termination;
  if (!termination || termination->signal == 0 || profile.ticks.empty() || profile.time_range ||
      profile.ticks.back().forks != 0)
    return false;
  const auto recorded = static_cast<double>(
      std::ranges::max(profile.ticks, {}, &Tick::resident_bytes).resident_bytes);
  return recorded > 0 && static_cast<double>(termination->peak_resident_bytes) >
                             recorded + std::max(kLeastBytes, kLeastShare * recorded);
}

// Without a count, the allocator's pages are the bound. A block that is too small for its pages to
// be checked may have only one in four resident. Where frees are known to pass the hooks, that is
// the less likely reason.
double MostInUse(const Census& census) {
  const double pages_per_resident_one = census.may_miss_blocks ? 1 : 4;
  return census.heap_counted.value_or(
      census.heap_absent +
      pages_per_resident_one *
          (census.held[Census::kAllocator] + census.held[Census::kUnknown] + census.swapped));
}

}  // namespace

std::optional<Warning> CheckSamplesAgainstAllocator(const AttributedProfile& attributed) {
  const auto& censuses = attributed.profile.censuses;
  const Timeline& timeline = attributed.curves.timeline();
  if (censuses.size() < 2 || attributed.profile.ticks.empty()) return std::nullopt;
  const Curve heap = attributed.curves.SumToEnd(attributed.Of({Kind::kMalloc}));
  // The heap moves during a census, so one alone proves nothing.
  for (const Census& census : std::span(censuses).last(2)) {
    const double error = kSigmas * heap.live[timeline.MomentAt(census.seconds)].Error();
    if (census.heap_sampled - error <= 2 * MostInUse(census) + timeline.smallest_leak)
      return std::nullopt;
  }
  return Warning{
      "blind_spot",
      fmt::format(
          "The sampled blocks come to {}, but the allocator has at most {} in use. So the program "
          "frees blocks in a way that seep does not see, and any line could seem to leak.",
          FormatBytes(censuses.back().heap_sampled), FormatBytes(MostInUse(censuses.back())))};
}

bool StopsEarly(const Profile& profile) {
  const Process& process = profile.process;
  if (process.ending == Process::Ending::kRecorderGaveUp) return true;
  const double recorded = profile.ticks.empty() ? 0 : profile.ticks.back().seconds;
  // The kernel may need a while to tear down a large process, or to write its core.
  const bool was_killed = process.termination && process.termination->signal != 0;
  return process.ending == Process::Ending::kUnknown && process.termination &&
         process.termination->seconds > 1.1 * recorded + (was_killed ? 5 : 1);
}

void AddDoubts(const AttributedProfile& attributed, Verdict& verdict) {
  const Profile& profile = attributed.profile;
  verdict.is_in_doubt |= StopsEarly(profile) || profile.ticks.back().lost_samples > 0;
  verdict.is_in_doubt |= !profile.process.out_of_memory.empty() || GrewUnrecorded(profile);
  verdict.is_in_doubt |= MayChildrenLeak(profile);
  for (const char* key : {"linked_allocator", "unseen_pool", "unread_process"})
    verdict.is_in_doubt |= std::ranges::count(profile.warnings, key, &Warning::key) > 0;
  for (const auto* findings : verdict.Shown()) {
    for (const Finding& finding : *findings) {
      if (finding.evidence.doubtfully_lost_bytes == 0 || finding.decision == Decision::kLeak)
        continue;
      verdict.is_in_doubt = true;
      verdict.warnings.push_back(
          {"may_be_lost",
           fmt::format("A scan found no pointer to {} from {}. That is a leak, unless the pointers "
                       "to these few blocks are hidden, as in registers. To be sure, run it with "
                       "--interval 0 --references, which checks every block at exit.",
                       FormatBytes(finding.evidence.doubtfully_lost_bytes), finding.site.name)});
    }
  }
}

void AddCaveats(const AttributedProfile& attributed, Verdict& verdict) {
  const Profile& profile = attributed.profile;
  auto& warnings = verdict.warnings;
  verdict.knows_frees = !profile.import;
  const std::vector<Warning> recorded = profile.AllWarnings();
  warnings.insert(warnings.begin(), recorded.begin(), recorded.end());
  WarnOfChildren(profile, verdict);
  if (const std::string& message = profile.process.out_of_memory; !message.empty()) {
    warnings.push_back(
        {"out_of_memory", fmt::format("The JVM threw OutOfMemoryError: {}.", message)});
  }
  if (!profile.blind_spots.empty() && profile.events.Has(Event::kMemory)) return;

  if (profile.process.ending == Process::Ending::kRecorderGaveUp) {
    warnings.push_back(
        {"gave_up", fmt::format("seep stopped recording after {}, so as not to harm the program.",
                                verdict.clock.FormatTime(verdict.seconds))});
  } else if (StopsEarly(profile)) {
    warnings.push_back(
        {"stops_early",
         fmt::format("The recording stops after {}, though the process ran on. Either it executed "
                     "a program that seep cannot see into (static, setuid, or with LD_PRELOAD "
                     "removed), or the recording could no longer be written.",
                     verdict.clock.FormatTime(verdict.seconds))});
  }
  if (GrewUnrecorded(profile)) {
    warnings.push_back({"unrecorded_growth",
                        fmt::format("Before it was killed, the process or a program that it "
                                    "started had {} resident, which is more than seep could "
                                    "record in time. --view live shows what it had allocated.",
                                    FormatBytes(static_cast<double>(
                                        profile.process.termination->peak_resident_bytes)))});
  }
  if (!profile.ticks.empty() && profile.ticks.back().lost_samples > 0) {
    warnings.push_back(
        {"dropped_samples",
         fmt::format(
             "{} were dropped because seep's memory was full, so sizes are too low. Use a "
             "larger --interval.",
             FormatCount(static_cast<double>(profile.ticks.back().lost_samples), "sample"))});
  }
  for (const std::string& prefix : attributed.unmatched_prefixes) {
    warnings.push_back(
        {"unmatched",
         fmt::format("No frame is in {}, so --package {} has no effect.", prefix, prefix)});
  }
  if (!profile.import) MeasureCompleteness(attributed, verdict);
  HintAtSymbols(attributed, verdict);
}

}  // namespace seep
