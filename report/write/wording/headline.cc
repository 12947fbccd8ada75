#include "report/write/wording/headline.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "report/write/wording/inspection_wording.h"
#include "report/write/wording/ledger_wording.h"

namespace seep {
namespace {

// Returns the name of a signal by Linux's generic numbering. sigabbrev_np would need glibc 2.32.
std::string SignalName(size_t number) {
  constexpr std::array kNames = {
      "HUP",  "INT",  "QUIT", "ILL",    "TRAP",   "ABRT",  "BUS",  "FPE",  "KILL", "USR1", "SEGV",
      "USR2", "PIPE", "ALRM", "TERM",   "STKFLT", "CHLD",  "CONT", "STOP", "TSTP", "TTIN", "TTOU",
      "URG",  "XCPU", "XFSZ", "VTALRM", "PROF",   "WINCH", "POLL", "PWR",  "SYS"};
  return number - 1 < kNames.size() ? fmt::format("SIG{}", kNames[number - 1])
                                    : fmt::format("signal {}", number);
}

std::string EndingText(const Process& process, double recorded_seconds) {
  const std::string duration =
      FormatDuration(process.termination ? process.termination->seconds : recorded_seconds);
  if (process.ending == Process::Ending::kStopped)
    return fmt::format("was recorded for {}", FormatDuration(recorded_seconds));
  if (process.began_late && !process.termination) {
    return fmt::format(fmt::runtime(process.ending == Process::Ending::kStillRunning
                                        ? "has been recorded for {} so far"
                                    : process.ending == Process::Ending::kExited
                                        ? "was recorded for {}, and then exited"
                                        : "was recorded for {}, with no normal end"),
                       duration);
  }
  if (process.termination && process.termination->signal != 0) {
    return fmt::format("ran {} and was killed ({})", duration,
                       SignalName(process.termination->signal));
  }
  if (process.termination && process.termination->exit_status != 0) {
    return fmt::format("ran {} and exited with status {}", duration,
                       process.termination->exit_status);
  }
  if (process.termination || process.ending == Process::Ending::kExited) {
    return fmt::format("ran {} and exited", duration);
  }
  if (process.ending == Process::Ending::kStillRunning) {
    return fmt::format("has run {} and is still running", duration);
  }
  return fmt::format("was recorded for {}, with no normal exit", duration);
}

// Returns a text such as "jeprof.7.heap, a jemalloc dump of server (pid 4121)". The profile must be
// from another profiler.
std::string DescribeFile(const Profile& profile) {
  return fmt::format("{}, a {}{}", FileName(profile.path), profile.import.value().noun,
                     profile.process.program.empty() ? "" : " of " + ProcessName(profile.process));
}

std::string RunText(const Profile& profile, const Verdict& verdict) {
  const std::string process = ProcessName(profile.process);
  const Clock& clock = verdict.clock;
  if (profile.import && profile.snapshot_reason) return DescribeFile(profile) + ".";
  if (profile.snapshot_reason) {
    return fmt::format("{} after {}, as saved by {}.", process, FormatDuration(verdict.seconds),
                       *profile.snapshot_reason);
  }
  if (profile.time_range) {
    return fmt::format(
        "{}, from {} to {} of its {}.", process, clock.FormatTime(0),
        clock.FormatTime(profile.ticks.back().seconds),
        profile.import && !profile.import->is_one_file ? profile.import->noun + "s" : "recording");
  }
  if (profile.import && profile.import->is_one_file)
    return fmt::format("{}, over {}.", DescribeFile(profile),
                       FormatDuration(profile.ticks.back().seconds));
  if (profile.import) {
    return fmt::format(
        "{} of {}{}.",
        FormatCount(static_cast<double>(profile.import->files.size()), profile.import->noun),
        process,
        clock.counts_dumps ? ""
                           : ", written over " + FormatDuration(profile.ticks.back().seconds) +
                                 " by the files' times");
  }
  std::string text = fmt::format("{} {}.", process, EndingText(profile.process, verdict.seconds));
  if (profile.process.termination &&
      verdict.seconds < profile.process.termination->seconds / 2 - 0.5 &&
      verdict.memory.last().resident > 0) {
    text += fmt::format(" This recording covers {} of that.", FormatDuration(verdict.seconds));
  }
  return text;
}

std::string TreeText(const Report& report) {
  const Process& leader = report.profile.process;
  const Verdict& verdict = report.verdict;
  const size_t others = report.replicas.size() - 1;
  const bool is_running = std::ranges::any_of(report.replicas, [](const Replica& replica) {
    return replica.profile->process.ending == Process::Ending::kStillRunning;
  });
  std::string text = fmt::format("{} and {} more {}", ProcessName(leader), others,
                                 others == 1 ? "process" : "processes");
  if (report.profile.time_range) {
    return fmt::format("{}, from {} to {} of their run.", text, verdict.clock.FormatTime(0),
                       verdict.clock.FormatTime(verdict.seconds));
  }
  text += fmt::format(" {} recorded for {}{}.", is_running ? "have been" : "were",
                      FormatDuration(verdict.seconds), is_running ? " so far" : "");
  const bool has_failed =
      leader.termination ? leader.termination->signal != 0 || leader.termination->exit_status != 0
                         : leader.ending == Process::Ending::kUnknown;
  if (!has_failed) return text;
  return fmt::format("{} The first {}.", text,
                     EndingText(leader, report.replicas[0].verdict.seconds));
}

std::string ReplicasText(const Report& report) {
  const std::string program = ProgramName(report.profile.process);
  const bool are_alike = std::ranges::all_of(report.replicas, [&](const Replica& replica) {
    return ProgramName(replica.profile->process) == program &&
           !replica.profile->process.program.empty() &&
           !(replica.profile->import && report.IsSnapshot());
  });
  const std::string which = are_alike ? "replicas of " + program : "profiles";
  const Clock& clock = report.verdict.clock;
  return fmt::format(
      "{} {}, added up{}.", report.replicas.size(), which,
      report.IsSnapshot() ? "" : ", each over at most " + clock.FormatSpan(report.verdict.seconds));
}

std::string NoLeakText(const Verdict& verdict) {
  const std::string span = verdict.clock.FormatSpan(verdict.seconds);
  if (verdict.filtered_leaks > 0)
    return fmt::format("No leak found in {} among the stacks that are shown.", span);
  if (!verdict.suppressed.empty())
    return fmt::format("No leak found in {}, apart from what is suppressed.", span);
  if (verdict.older_bytes > static_cast<double>(verdict.memory.last().resident) / 2) {
    return fmt::format(
        "Nothing kept growing by {} or more in the {} that seep watched. A leak is not ruled out "
        "in the {} from before that.",
        FormatBytes(verdict.smallest_leak), span, FormatBytes(verdict.older_bytes));
  }
  const char* what = !verdict.events.Has(Event::kAlloc) ? "no native allocation"
                     : verdict.events.Has(Event::kMemory)
                         ? "no allocation, native or in the Java heap,"
                         : "no allocation in the Java heap";
  return fmt::format("No leak found in {}: {} keeps growing by {} or more.", span, what,
                     FormatBytes(verdict.smallest_leak));
}

std::string SuspectsText(const Verdict& verdict) {
  const size_t leaks = verdict.Count(Decision::kLeak);
  const size_t growing = verdict.Count(Decision::kGrowing);
  const std::string sites = FormatCount(static_cast<double>(growing), "site");
  const char* verb = growing == 1 ? "keeps" : "keep";
  if (leaks == 0)
    return fmt::format("{} {} growing: a leak, or a cache that is not full yet", sites, verb);
  return FormatCount(static_cast<double>(leaks), "leak") +
         (growing == 0 ? "" : fmt::format(", and {} that {} growing", sites, verb));
}

std::string UndecidedText(const Verdict& verdict) {
  if (!verdict.suspects.empty()) return SuspectsText(verdict);
  if (verdict.undecided.empty() &&
      std::ranges::count(verdict.warnings, "children_grow", &Warning::key) > 0)
    return "No recorded site keeps growing, but a child process has grown: see the warnings.";
  if (verdict.undecided.empty()) {
    return "No site keeps growing, but a leak is not ruled out: see the warnings.";
  }
  const auto count = [&](Cause cause) {
    return std::ranges::count_if(verdict.undecided, [cause](const Finding& finding) {
      return finding.explanation.cause == cause;
    });
  };
  const auto all = std::ssize(verdict.undecided);
  if (count(Cause::kJavaHeap) > 0)
    return "No native site keeps growing, but the Java heap seems to have run out.";
  if (count(Cause::kGarbage) == all)
    return "Too early to tell: what grows may only await a garbage collection.";
  if (count(Cause::kRetained) == all)
    return "No site keeps growing, but the allocator's memory does.";
  return count(Cause::kReplacing) == all
             ? "No leak so far: memory as a whole is not seen to grow with these sites. Record "
               "until they level off, to be sure."
             : "Too early to tell: some memory has grown lately. Record for longer.";
}

}  // namespace

std::string Headline(const Report& report) {
  if (report.ShowsOnlyInspection()) return InspectionHeadline(report.profile);
  std::string text = report.replicas.empty() ? RunText(report.profile, report.verdict)
                     : report.is_of_tree     ? TreeText(report)
                                             : ReplicasText(report);
  if (!report.verdict.filter.empty()) text += " " + report.verdict.filter;
  const auto first = static_cast<double>(report.verdict.memory.first().resident);
  const auto last = static_cast<double>(report.verdict.memory.last().resident);
  if (last == 0 || report.IsSnapshot()) return text;
  const bool knows_sharing = std::ranges::all_of(report.replicas, [](const Replica& replica) {
    return replica.profile->sharing || replica.profile->process.origin != Process::Origin::kForked;
  });
  const char* resident = !report.is_of_tree ? "Resident memory"
                         : knows_sharing
                             ? "Resident memory, with shared pages counted once,"
                             : "Resident memory, with inherited pages counted in each process,";
  // No process of a tree need have been measured at its start.
  if (first == 0) return fmt::format("{} {} was {} at the end.", text, resident, FormatBytes(last));
  if (std::abs(last - first) < first / 20)
    return fmt::format("{} {} was {}.", text, resident, FormatBytes(last));
  return fmt::format("{} {} {} from {} to {}.", text, resident, last > first ? "grew" : "fell",
                     FormatBytes(first), FormatBytes(last));
}

std::string ConclusionText(const Report& report) {
  const Verdict& verdict = report.verdict;
  switch (verdict.conclusion) {
    case Verdict::Conclusion::kLeak:
      return SuspectsText(verdict);
    case Verdict::Conclusion::kNoLeak:
      return NoLeakText(verdict);
    case Verdict::Conclusion::kUndecided:
      return UndecidedText(verdict);
    case Verdict::Conclusion::kTooShort:
      if (report.profile.import) {
        return "Too few dumps to tell: a verdict needs at least three. seep diff compares two, and "
               "--view live shows the last.";
      }
      return std::string(
                 report.profile.time_range
                     ? "The range was too short to tell: a verdict needs at least a second and 16 "
                       "measurements, which are far apart in a long recording. Choose a wider "
                       "range."
                     : "The run was too short to tell: a verdict needs more than a second, and 16 "
                       "measurements. Run it for longer.") +
             " --view live or peak shows what it held.";
    case Verdict::Conclusion::kBlind:
      if (!report.profile.HasMemory()) return "No verdict: memory was not recorded.";
      if (!report.profile.events.Has(Event::kMemory) && !report.profile.blind_spots.empty()) {
        return "No verdict: seep could not follow the Java objects.";
      }
      return report.profile.ticks.empty()
                 ? "No verdict: nothing was recorded. The warning below says why."
                 : "No verdict: seep could not see what this program allocates and frees. The "
                   "warning below says why.";
  }
  return {};
}

std::string LargestPartText(const Verdict& verdict) {
  const Breakdown last = verdict.memory.last();
  if (verdict.conclusion != Verdict::Conclusion::kNoLeak || !verdict.memory.is_measured ||
      last.resident <= 0)
    return "";
  const size_t largest = std::ranges::max_element(last.parts) - last.parts.begin();
  return fmt::format("The largest part of resident memory is \"{}\", with {}.",
                     PartLabel(verdict.memory, largest),
                     FormatBytes(static_cast<double>(last.parts[largest])));
}

std::vector<std::string> NextSteps(const Report& report) {
  if (report.verdict.conclusion != Verdict::Conclusion::kNoLeak) return {};
  std::vector<std::string> steps{
      "If memory still grows, record for longer and under the load that makes it grow; seep diff "
      "then shows what changed."};
  // A finding about the Java heap has that advice already.
  const auto is_of_heap = [](const Finding& finding) {
    return finding.site.kind == Kind::kJavaHeap;
  };
  if (report.verdict.memory.last().parts[Breakdown::kJavaHeap] > 0 &&
      !report.verdict.events.Has(Event::kAlloc) &&
      std::ranges::none_of(report.verdict.steady, is_of_heap))
    steps.emplace_back("Java objects were not recorded. To check those too, add -e memory,alloc.");
  if (!report.profile.inspection && !report.profile.import) {
    steps.emplace_back(
        "If it is level but too large, seep inspect PID shows what a running process holds, and "
        "who holds it.");
  }
  return steps;
}

std::string FilteredText(const Verdict& verdict) {
  if (verdict.filtered_leaks == 0) return "";
  return fmt::format("--focus or --ignore hides {}.",
                     FormatCount(static_cast<double>(verdict.filtered_leaks), "suspect"));
}

}  // namespace seep
