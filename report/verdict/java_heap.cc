#include "report/verdict/java_heap.h"

#include <fmt/core.h>

#include <algorithm>
#include <csignal>

#include "report/ledger/ledger_builder.h"
#include "report/model/units.h"
#include "report/verdict/findings.h"
#include "report/verdict/parameters.h"

namespace seep {
namespace {

// Returns a sentence on why the heap seems to have been full at the end of the recording, or an
// empty string.
std::string SignsOfFullHeap(const Profile& profile, const Timeline& timeline, double seconds) {
  const Process& process = profile.process;
  if (process.out_of_memory.starts_with("Java heap") ||
      process.out_of_memory.starts_with("GC overhead"))
    return fmt::format("The JVM threw OutOfMemoryError: {}.", process.out_of_memory);
  // Without that event, a JVM shows it by collecting everything again and again before it fails.
  const size_t from = timeline.MomentAt((1 - kStartUpShare) * seconds);
  const uint64_t before = profile.ticks[timeline.ticks[from]].full_collections;
  const uint64_t lately = profile.ticks.back().full_collections - before;
  const bool has_failed = process.termination ? process.termination->exit_status == 1 ||
                                                    process.termination->signal == SIGABRT
                                              : process.ending == Process::Ending::kExited;
  // HotSpot leaves no other trace of that exit.
  if (process.termination && process.termination->exit_status == 3 &&
      std::ranges::count(process.command_line, "-XX:+ExitOnOutOfMemoryError") > 0)
    return "The JVM exited with status 3, as -XX:+ExitOnOutOfMemoryError makes it do when it "
           "runs out of memory.";
  if (!has_failed || lately < 2 || lately <= before) return "";
  return fmt::format("The JVM ended after {} in its last {}, as one does whose heap is full.",
                     FormatCount(static_cast<double>(lately), "full garbage collection"),
                     FormatDuration(seconds - timeline.seconds[from]));
}

}  // namespace

void EvaluateJavaHeap(const AttributedProfile& attributed, Verdict& verdict) {
  const Profile& profile = attributed.profile;
  const Timeline& timeline = attributed.curves.timeline();
  const auto is_in_heap = [](const Finding& leak) { return leak.site.kind == Kind::kJavaObject; };
  if (profile.process.runtime.empty() || std::ranges::any_of(verdict.suspects, is_in_heap)) return;
  const Curve curve = CurveOf(attributed, verdict.memory, Breakdown::kJavaHeap);
  const double gain = curve.live.back().value - curve.bytes(curve.size() / 16);
  const std::string signs = SignsOfFullHeap(profile, timeline, verdict.seconds);
  if (signs.empty() &&
      gain < std::max(8 * kMiB, static_cast<double>(verdict.memory.last().resident) / 10))
    return;
  const Growth growth = EstimateGrowth(timeline, curve);
  Finding finding = DescribeGrowth(timeline, curve, growth);
  finding.site = {.name = "the Java heap", .kind = Kind::kJavaHeap, .amount = finding.held};
  const std::string how = profile.events.Has(Event::kAlloc)
                              ? "see --view live --kind java_object"
                              : "record with -e alloc (JDK 11 and later)";
  if (signs.empty()) {
    finding.explanation = {
        Cause::kJavaHeap, true,
        fmt::format("Its resident part grew by {}{}. That is no native leak: the JVM may use all "
                    "of -Xmx, however little is live.",
                    FormatBytes(gain),
                    growth.trend == Trend::kRising ? ", and is still growing" : "")};
    finding.remedy = "Set -Xmx to bound it. If it stays full after collections, " + how + ".";
  } else {
    finding.explanation = {Cause::kJavaHeap, false, signs};
    finding.remedy = "Java objects leak, or -Xmx is too small. To learn what fills the heap, " +
                     how + ", or run with -XX:+HeapDumpOnOutOfMemoryError.";
  }
  AddFinding(std::move(finding), verdict);
}

}  // namespace seep
