#include "report/analyze/parts.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "report/analyze/balance.h"
#include "report/analyze/findings.h"
#include "report/analyze/remedies.h"
#include "report/analyze/thresholds.h"
#include "report/model/units.h"

namespace seep {
namespace {

// Size classes and threads' caches make an allocator count this much more than was asked for.
constexpr double kAllocatorSlack = 0.3;

struct Unhooked {
  Census::Holder holder;
  Kind kind;
  std::string_view site;
  std::string_view remedy;
};

constexpr auto kUnhooked = std::to_array<Unhooked>({
    {Census::kUnknown, Kind::kMapping, "memory that no hook saw being mapped",
     "Some code makes its own system calls, as Go's runtime and static libraries may. "
     "strace -f -k -e trace=mmap shows which."},
    {Census::kSharedMemory, Kind::kMapping, "shared memory that no hook saw being mapped",
     "A segment from shmat stays until shmdt is called."},
    {Census::kStacks, Kind::kThread, "stacks of threads that no hook saw being started",
     "They come from thrd_create, timer_create or the like, or one thread recurses ever deeper."},
    {Census::kFiles, Kind::kMapping,
     "static data of libraries, and files that no hook saw being mapped",
     "A library stays until each dlopen of it has had its dlclose."},
});

class PartsJudge {
 public:
  PartsJudge(const Subject& subject, Verdict& verdict)
      : subject_(subject),
        timeline_(subject.curves.timeline()),
        verdict_(verdict),
        ledger_(verdict.memory),
        resident_(static_cast<double>(ledger_.last().resident)),
        last_(LastCensus(subject, ledger_)),
        censuses_(subject.profile.censuses.data(), &last_ + 1) {}

  void Run() {
    for (const Unhooked& unhooked : kUnhooked) JudgeUnhooked(unhooked);
    JudgeUnseenBlocks();
    JudgeJavaHeap();
    JudgeAllocator();
  }

 private:
  bool IsNotable(const Trend& trend) const {
    return Rises(trend.shape) && trend.growth >= std::max(4 * kMiB, resident_ / 50);
  }

  Finding Describe(const Curve& curve, const Trend& trend, Kind kind, std::string_view name) const {
    Finding finding = DescribeCourse(timeline_, curve, trend);
    finding.site = {.name = std::string(name), .kind = kind, .amount = {curve.live.back().bytes}};
    return finding;
  }

  void JudgeUnhooked(const Unhooked& unhooked) {
    std::vector<double> values;
    for (size_t index = 0; index < censuses_.size(); ++index) {
      const auto unexplained =
          static_cast<double>(ledger_.history[index].parts[Balance::kUnexplained]);
      const double bytes = censuses_[index].unhooked[unhooked.holder];
      values.push_back(unhooked.holder == Census::kUnknown ? std::min(bytes, unexplained) : bytes);
    }
    const Curve curve = subject_.curves.FromCensuses(values);
    const Trend trend = Classify(timeline_, curve);
    if (!IsNotable(trend)) return;
    Finding finding = Describe(curve, trend, unhooked.kind, unhooked.site);
    finding.remedy = unhooked.remedy;
    if (subject_.profile.process.began_late && unhooked.holder == Census::kUnknown) {
      finding.notes.emplace_back(
          "It may have been mapped before the recording began, and be filling up now.");
    }

    std::ranges::copy_if(
        last_.unhooked_ranges, std::back_inserter(finding.ranges),
        [&](const Census::Range& range) { return range.holder == unhooked.holder; });
    std::ranges::stable_sort(finding.ranges, std::greater{}, &Census::Range::resident);
    const double heaviest = finding.ranges.empty() ? 0 : finding.ranges[0].resident;
    std::erase_if(finding.ranges,
                  [&](const Census::Range& range) { return range.resident < heaviest / 20; });
    // One library's data cannot outgrow its size, but ever more libraries can be loaded.
    if (unhooked.holder == Census::kFiles && heaviest > trend.growth / 4) {
      finding.shape = Shape::kBounded;
      finding.remedy.clear();
    }
    FileFinding(std::move(finding), verdict_);
  }

  // At most this much of the heap is younger than the tick.
  double AllocatedAndKept(uint32_t since) const {
    double bytes = 0;
    for (const uint32_t index : subject_.Of({Kind::kMalloc})) {
      const Series& series = *subject_.series[index];
      const Series::Point last = series.At(timeline_.ticks[timeline_.shutdown]);
      bytes += std::min(last.live.bytes, last.allocated.bytes - series.At(since).allocated.bytes);
    }
    return bytes;
  }

  void JudgeUnseenBlocks() {
    if (!last_.heap_counted) return;
    std::vector<double> values;
    for (const Census& census : censuses_) {
      const double before = values.empty() ? 0 : values.back();
      values.push_back(
          census.heap_counted ? std::max(0.0, *census.heap_counted - census.heap_sampled) : before);
    }
    const Curve curve = subject_.curves.FromCensuses(values);
    const Trend trend = Classify(timeline_, curve);
    const Amount sampled = subject_.curves.Sum(subject_.Of({Kind::kMalloc})).live.back();
    if (!IsNotable(trend) || trend.growth < 2 * sampled.Error()) return;
    // The slack is a share of what the sampled heap grew by.
    const Census& onset =
        censuses_[std::min(*subject_.CensusAt(timeline_.ticks[trend.onset]), censuses_.size() - 1)];
    if (trend.growth < kAllocatorSlack * (last_.heap_sampled - onset.heap_sampled)) return;
    Finding finding =
        Describe(curve, trend, Kind::kMalloc, "blocks that no hook saw being allocated");
    finding.remedy =
        "The allocator counts them as in use. They come from a library that was loaded with "
        "RTLD_DEEPBIND, or from calls such as tc_malloc and __libc_malloc.";
    if (trend.growth < kAllocatorSlack * AllocatedAndKept(timeline_.ticks[trend.onset])) {
      finding.shape = Shape::kMayBeRetained;
      finding.notes.emplace_back(
          "It may only be rounding: blocks were replaced, perhaps by some that fit the allocator's "
          "size classes less well.");
    }
    FileFinding(std::move(finding), verdict_);
  }

  void JudgeJavaHeap() {
    const auto is_in_heap = [](const Finding& leak) { return leak.site.kind == Kind::kJavaObject; };
    if (std::ranges::any_of(verdict_.suspects, is_in_heap)) return;
    const Curve curve = CurveOf(subject_, ledger_, Balance::kJavaHeap);
    const double growth = curve.live.back().bytes - curve.bytes(curve.size() / 16);
    if (growth < std::max(8 * kMiB, resident_ / 10)) return;
    const Trend trend = Classify(timeline_, curve);
    Finding finding = Describe(curve, trend, Kind::kJavaHeap, "the Java heap");
    finding.shape = Shape::kJavaHeap;
    finding.notes.push_back(fmt::format(
        "Its resident part grew by {}{}. That is no native leak: the JVM may use all of -Xmx, "
        "however little is live.",
        FormatBytes(growth), Rises(trend.shape) ? ", and is still growing" : ""));
    finding.remedy = subject_.profile.events.Has(Event::kAlloc)
                         ? "Set -Xmx to bound it."
                         : "Set -Xmx to bound it. If it stays full after collections, record with "
                           "-e alloc (JDK 11 and later).";
    FileFinding(std::move(finding), verdict_);
  }

  void JudgeAllocator() {
    const auto retained = static_cast<double>(ledger_.last().parts[Balance::kAllocatorRetained]);
    if (retained < std::max({8 * kMiB, resident_ / 5, 2 * ledger_.heap_error})) return;
    const Curve curve = CurveOf(subject_, ledger_, Balance::kAllocatorRetained);
    const Trend trend = Classify(timeline_, curve);
    Finding finding = Describe(curve, trend, Kind::kAllocator, "retained by the allocator");
    finding.site.amount = {retained, 0, ledger_.heap_error * ledger_.heap_error / (1.96 * 1.96)};
    const bool is_in_doubt =
        (last_.may_miss_blocks || subject_.profile.process.began_late) && !last_.heap_counted;
    finding.shape = is_in_doubt ? Shape::kMayBeRetained : Shape::kRetained;
    finding.notes.push_back(fmt::format(
        "{:.0f}% of resident memory {}, with {} in use.{}", 100 * retained / resident_,
        is_in_doubt ? "is the allocator's, and either free or in blocks that no hook saw"
                    : "was freed by the program and is kept by the allocator",
        FormatBytes(static_cast<double>(ledger_.last().parts[Balance::kMallocLive])),
        trend.grows() ? " It keeps growing." : ""));
    if (is_in_doubt && subject_.profile.process.began_late) {
      finding.notes.emplace_back(
          "A large block from before the recording, such as a vector's, may be filling up.");
    }
    finding.remedy = AdviceOnRetention(subject_.profile.process);
    FileFinding(std::move(finding), verdict_);
  }

  const Subject& subject_;
  const Timeline& timeline_;
  Verdict& verdict_;
  const Ledger& ledger_;
  double resident_;
  const Census& last_;
  std::span<const Census> censuses_;
};

// The allocator keeps much of what is freed, and that is no news.
Curve OutsideHeap(const Subject& subject) {
  const Timeline& timeline = subject.curves.timeline();
  Curve outside = subject.curves.Sum(subject.Of({Kind::kMalloc}));
  double most_heap = 0;
  for (size_t moment = 0; moment < outside.size(); ++moment) {
    most_heap = std::max(most_heap, outside.bytes(moment));
    const auto own = static_cast<double>(subject.profile.ticks[timeline.ticks[moment]].own_bytes);
    outside.live[moment].bytes = std::max(0.0, timeline.resident_bytes[moment] - own - most_heap);
  }
  return outside;
}

double BytesFound(const Verdict& verdict, std::initializer_list<Kind> kinds) {
  double bytes = 0;
  for (const auto* findings : verdict.Shown()) {
    for (const Finding& finding : *findings) {
      const bool grows = Rises(finding.shape) || GrowsInnocently(finding.shape);
      if (grows && std::ranges::count(kinds, finding.site.kind) > 0)
        bytes += finding.site.amount.bytes;
    }
  }
  return bytes;
}

// Only a block of many pages can fill up slowly.
std::string WhoseBlocks(const Verdict& verdict, double bytes) {
  std::vector<std::string_view> sites;
  for (const Finding& finding : verdict.steady) {
    const Amount& held = finding.site.amount;
    if (finding.site.kind == Kind::kMalloc &&
        held.bytes >= std::max(bytes, held.blocks * kMiB / 16))
      sites.push_back(finding.site.name);
  }
  return sites.size() == 1 ? fmt::format(", such as {} has", sites[0]) : ": see --view live";
}

}  // namespace

void JudgeParts(const Subject& subject, Verdict& verdict) { PartsJudge(subject, verdict).Run(); }

bool WarnOfOtherGrowth(const Subject& subject, Verdict& verdict) {
  using enum Kind;
  const Ledger& ledger = verdict.memory;
  const size_t warnings_before = verdict.warnings.size();
  const auto check = [&](const Curve& curve, double explained, std::string_view where,
                         double at_most = INFINITY) {
    const Trend trend = Classify(subject.curves.timeline(), curve);
    const double notable = std::max(8 * kMiB, static_cast<double>(ledger.last().resident) / 20);
    const double growth = std::min(trend.growth, at_most);
    if (!trend.grows() || growth < std::max(notable, 1.5 * explained)) return;
    verdict.warnings.push_back(
        {"unexplained_growth",
         fmt::format("Resident memory kept growing, by {}, {}.", FormatBytes(growth), where)});
  };
  if (!ledger.is_measured) {
    check(OutsideHeap(subject),
          BytesFound(verdict, {kMalloc, kMapping, kFile, kThread, kMetaspace}),
          "outside the blocks from malloc and new. This recording has no ledger to say where");
    return verdict.warnings.size() > warnings_before;
  }
  const auto part = [&](Balance::Part which) { return CurveOf(subject, ledger, which); };
  const std::span censuses(subject.profile.censuses.data(), &LastCensus(subject, ledger) + 1);
  const std::vector<Usage> usage = subject.SumUsage(subject.Of({kMapping}));
  double touched = 0;
  std::vector<double> lazily_freed;
  for (size_t index = 0; index < censuses.size(); ++index) {
    // A buffer that doubles has untouched pages again, which undoes nothing.
    if (index > 0)
      touched += std::max(0.0, censuses[index - 1].heap_absent - censuses[index].heap_absent);
    lazily_freed.push_back(usage[index].droppable);
  }
  const double most_absent =
      std::ranges::max_element(censuses, {}, &Census::heap_absent)->heap_absent;
  // Freeing untouched blocks would look the same, whether a large one or many in turn.
  if (most_absent >= touched / 4) {
    check(part(Balance::kMallocLive), BytesFound(verdict, {kMalloc}),
          "in large blocks that fill up long after they were allocated" +
              WhoseBlocks(verdict, touched / 2),
          touched);
  }
  check(subject.curves.FromCensuses(lazily_freed), 0,
        "in pages that were freed with MADV_FREE. They stay until the kernel needs them, or are in "
        "use again");
  check(part(Balance::kSharedMemory), BytesFound(verdict, {kMapping, kFile}),
        "in shared memory that was mapped earlier: see --view live --kind mapping,file");
  check(part(Balance::kThreadStacks), BytesFound(verdict, {kThread}),
        "in the stacks of threads that were started earlier");
  check(part(Balance::kOtherJvm), 16 * kMiB, "in mappings that the JVM made for its own use");
  return verdict.warnings.size() > warnings_before;
}

}  // namespace seep
