#include "report/verdict/ledger_findings.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "report/ledger/ledger_builder.h"
#include "report/model/units.h"
#include "report/verdict/findings.h"
#include "report/verdict/java_heap.h"
#include "report/verdict/jvm_causes.h"
#include "report/verdict/mapping_findings.h"
#include "report/verdict/page_faults.h"
#include "report/verdict/parameters.h"
#include "report/verdict/remedies.h"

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
     "Some code maps memory by its own system calls, which pass none of seep's hooks in the C "
     "library. Go's runtime and static libraries do that. A recording with -e memory,page-faults "
     "shows which."},
    {Census::kSharedMemory, Kind::kMapping, "shared memory that no hook saw being mapped",
     "A segment from shmat stays until shmdt is called."},
    {Census::kStacks, Kind::kThread, "stacks of threads that no hook saw being started",
     "They come from thrd_create, timer_create or the like, or one thread recurses ever deeper."},
    {Census::kFiles, Kind::kMapping,
     "static data of libraries, and files that no hook saw being mapped",
     "A library stays until each dlopen of it has had its dlclose."},
});

// Returns resident memory without seep's own and the most that the heap has held so far. The
// allocator keeps much of what is freed, so the heap counts at its peak.
Curve OutsideHeap(const AttributedProfile& attributed) {
  const Timeline& timeline = attributed.curves.timeline();
  Curve outside = attributed.curves.Sum(attributed.Of({Kind::kMalloc}));
  double most_heap = 0;
  for (size_t moment = 0; moment < outside.size(); ++moment) {
    most_heap = std::max(most_heap, outside.bytes(moment));
    const auto own =
        static_cast<double>(attributed.profile.ticks[timeline.ticks[moment]].own_bytes);
    outside.live[moment].value = std::max(0.0, timeline.resident_bytes[moment] - own - most_heap);
  }
  return outside;
}

class LedgerEvaluator {
 public:
  LedgerEvaluator(const AttributedProfile& attributed, Verdict& verdict)
      : attributed_(attributed),
        profile_(attributed.profile),
        timeline_(attributed.curves.timeline()),
        verdict_(verdict),
        ledger_(verdict.memory),
        resident_(static_cast<double>(ledger_.last().resident)),
        notable_(std::max(kSmallestWithoutStack, kNegligibleShare * resident_)) {}

  void Run() {
    using enum Kind;
    if (!ledger_.is_measured) {
      return CheckLine(OutsideHeap(attributed_),
                       {kMalloc, kMapping, kFile, kThread, kMetaspace, kPool},
                       "outside the blocks from malloc and new. This recording has no breakdown of "
                       "resident memory to say where");
    }
    censuses_ = {profile_.censuses.data(), &LastCensus(attributed_, ledger_) + 1};
    for (const Unhooked& unhooked : kUnhooked) EvaluateUnhooked(unhooked);
    EvaluateUnseenBlocks();
    EvaluateJavaHeap(attributed_, verdict_);
    EvaluateAllocator();

    const Curve blocks = Line([&](size_t at) { return InBlocks(at); });
    EvaluateFillingBlocks(blocks);
    CheckLine(blocks, {kMalloc, kThread, kMetaspace, kPool},
              timeline_.began_late ? "in the allocator's memory, and no site explains it. It may "
                                     "be free space, or an older block that is filling up"
                                   : "in blocks that no site explains. Large ones may be filling "
                                     "up long after they were allocated" +
                                         WhoseBlocks());
    if (!verdict_.is_in_doubt && ledger_.heap_error > notable_) CheckWholeAllocator();
    CheckLine(CurveOf(attributed_, ledger_, Breakdown::kAnonymousMappings), {kMapping},
              "in mappings that were made earlier, or in pages that were freed with MADV_FREE, "
              "which stay until the kernel needs them");
    CheckLine(CurveOf(attributed_, ledger_, Breakdown::kSharedMemory), {kMapping, kFile},
              "in shared memory that was mapped earlier: see --view live --kind mapping,file");
    CheckLine(CurveOf(attributed_, ledger_, Breakdown::kThreadStacks), {kThread},
              "in the stacks of threads that were started earlier");
    CheckLine(CurveOf(attributed_, ledger_, Breakdown::kOtherJvm), {},
              "in mappings that the JVM made for its own use");
    if (!verdict_.is_in_doubt && AreCensusesFew()) {
      CheckLine(OutsideHeap(attributed_),
                {kMalloc, kMapping, kFile, kThread, kMetaspace, kJavaHeap, kPool},
                "outside the blocks from malloc and new. It was measured too seldom to say where: "
                "record for longer");
    }
  }

 private:
  // Returns the curve of `value`, which takes the index of a census.
  template <typename Value>
  Curve Line(Value value) const {
    std::vector<double> values;
    values.reserve(censuses_.size());
    for (size_t at = 0; at < censuses_.size(); ++at) values.push_back(value(at));
    return attributed_.curves.FromCensuses(values);
  }

  // Returns whether the later half of the run has so few censuses that steady growth looks like a
  // step or two in every part. That happens because a census of much memory is slow.
  bool AreCensusesFew() const {
    const Census& midway = CensusAt(Midway(timeline_.seconds, 0, timeline_.shutdown));
    return static_cast<size_t>(&censuses_.back() - &midway) <= kFewestGains;
  }

  // Adds the heap's sampling error to a curve that is partly drawn from its samples.
  Curve WithSamplingError(Curve curve) const {
    const Curve heap = attributed_.curves.SumToEnd(attributed_.Of({Kind::kMalloc}));
    for (size_t moment = 0; moment < curve.size(); ++moment) {
      curve.live[moment].variance = heap.live[moment].variance;
      curve.allocated[moment].variance = heap.allocated[moment].variance;
    }
    return curve;
  }

  double Part(size_t census, Breakdown::Part part) const {
    return static_cast<double>(ledger_.history[census].parts[part]);
  }

  // Returns the memory in blocks at a census. After an attach, new blocks take the place of older
  // ones, so only the sum means anything.
  double InBlocks(size_t census) const {
    return Part(census, Breakdown::kMallocLive) +
           (timeline_.began_late ? Part(census, Breakdown::kBeforeAttach) +
                                       Part(census, Breakdown::kAllocatorRetained)
                                 : 0);
  }

  // Estimates the growth of a part of the ledger. Uneven censuses can hide a trend that resident
  // memory shows at every tick.
  Growth GrowthOfLine(const Curve& curve) const {
    const Growth growth = EstimateGrowth(timeline_, curve);
    const double gained = curve.live.back().value - curve.bytes(0);
    if (growth.trend == Trend::kRising || gained < notable_) return growth;
    Growth resident = EstimateGrowth(timeline_, OutsideHeap(attributed_));
    if (resident.trend != Trend::kRising ||
        std::abs(resident.bytes - gained) > kReplacingSlack * gained)
      return growth;
    resident.bytes = gained;
    return resident;
  }

  bool IsNotable(const Growth& growth) const {
    return Grows(growth.trend) && growth.bytes >= notable_ && growth.recent_bytes >= notable_ / 4;
  }

  // Puts the verdict in doubt if the curve grows by more than the findings of these kinds explain.
  // "No leak" would be false while memory keeps growing, and a small leak must not pass for the
  // cause of large growth.
  void CheckLine(const Curve& curve, std::initializer_list<Kind> kinds, std::string_view where) {
    CheckLine(curve, ledger_.heap_error, kinds, where);
  }
  void CheckLine(const Curve& curve, double error, std::initializer_list<Kind> kinds,
                 std::string_view where) {
    double explained = profile_.process.runtime.empty() ? 0 : 2 * ExpectedWarmUp(attributed_);
    // The allocator also keeps what the JIT compiler has taken in bursts.
    if (std::ranges::count(kinds, Kind::kMalloc) > 0) explained *= kSigmas;
    for (const auto* findings : verdict_.Shown()) {
      for (const Finding& finding : *findings) {
        if (Grows(finding.trend) && std::ranges::count(kinds, finding.site.kind) > 0)
          explained += (1 + kAllocatorSlack) * finding.held.value;
      }
    }
    const Growth growth = GrowthOfLine(curve);
    if (growth.trend != Trend::kRising || !IsNotable(growth) ||
        std::min(growth.bytes, 2 * growth.recent_bytes) < explained + notable_ + error)
      return;
    verdict_.is_in_doubt = true;
    verdict_.warnings.push_back(
        {"unexplained_growth", fmt::format("Resident memory kept growing, by {}, {}.",
                                           FormatBytes(growth.bytes), where)});
  }

  // Coarse samples blur both the sites and the split into in use and retained, but not their sum.
  void CheckWholeAllocator() {
    using enum Kind;
    const Curve whole = Line([&](size_t at) {
      return Part(at, Breakdown::kMallocLive) + Part(at, Breakdown::kAllocatorRetained) +
             Part(at, Breakdown::kBeforeAttach);
    });
    CheckLine(whole, 0, {kMalloc, kAllocator, kThread, kMetaspace, kPool},
              "in the allocator's memory. The samples are too "
              "coarse to name a line for so little: record for longer, or with --interval 256k");
  }

  // Returns the only level site whose blocks are large enough to fill up slowly, or null if there
  // is not exactly one.
  Finding* SiteOfLargeBlocks(double bytes) const {
    constexpr double kLargeBlock = 64 << 10;
    Finding* only = nullptr;
    for (Finding& finding : verdict_.steady) {
      if (finding.site.kind != Kind::kMalloc || finding.series.empty() ||
          finding.held.value < std::max(bytes, finding.held.count * kLargeBlock))
        continue;
      if (only != nullptr) return nullptr;
      only = &finding;
    }
    return only;
  }

  std::string WhoseBlocks() const {
    const Finding* site = SiteOfLargeBlocks(notable_);
    return site != nullptr ? fmt::format(", such as {} has", site->site.name) : ": see --view live";
  }

  // Turns a level site into a growing one if its large blocks keep becoming resident. A pool that
  // takes ever larger blocks is level between them, but the last one's pages fill.
  void EvaluateFillingBlocks(const Curve& blocks) {
    const Growth growth = EstimateGrowth(timeline_, blocks);
    const double touched = CensusAt(Midway(timeline_.seconds, 0, timeline_.shutdown)).heap_absent -
                           censuses_.back().heap_absent;
    Finding* site = SiteOfLargeBlocks(touched);
    if (growth.trend != Trend::kRising || touched < std::max(notable_, growth.recent_bytes) / 2 ||
        site == nullptr || site->trend != Trend::kLevelled ||
        site->evidence.freed_bytes > 2 * site->held.value)
      return;
    Finding finding = std::move(*site);
    verdict_.steady.erase(verdict_.steady.begin() + (site - verdict_.steady.data()));
    finding.trend = Trend::kRising;
    finding.evidence.has_growth = finding.in_steps = true;
    finding.bytes_per_second = growth.bytes_per_second;
    finding.notes.push_back(
        fmt::format("It has allocated nothing lately, but {} of large blocks became resident in "
                    "the later half of the run.",
                    FormatBytes(touched)));
    AddFinding(std::move(finding), verdict_);
  }

  Finding Describe(const Curve& curve, const Growth& growth, Kind kind,
                   std::string_view name) const {
    Finding finding = DescribeGrowth(timeline_, curve, growth);
    finding.site = {.name = std::string(name), .kind = kind, .amount = finding.held};
    return finding;
  }

  const Census& CensusAt(size_t moment) const {
    return censuses_[std::min(*attributed_.CensusAt(timeline_.ticks[moment]),
                              censuses_.size() - 1)];
  }

  void EvaluateUnhooked(const Unhooked& unhooked) {
    const Curve curve = Line([&](size_t at) {
      const double bytes = censuses_[at].unhooked[unhooked.holder];
      return unhooked.holder == Census::kUnknown
                 ? std::min(bytes, Part(at, Breakdown::kUnexplained))
                 : bytes;
    });
    const Growth growth = GrowthOfLine(curve);
    if (!IsNotable(growth)) return;
    Finding finding = Describe(curve, growth, unhooked.kind, unhooked.site);
    std::ranges::copy_if(
        censuses_.back().unhooked_ranges, std::back_inserter(finding.ranges),
        [&](const Census::Range& range) { return range.holder == unhooked.holder; });
    std::ranges::stable_sort(finding.ranges, std::greater{}, &Census::Range::resident);
    const double heaviest = finding.ranges.empty() ? 0 : finding.ranges[0].resident;
    std::erase_if(finding.ranges,
                  [&](const Census::Range& range) { return range.resident < heaviest / 20; });

    // Ranges that have kept their bounds all through the growth are only being touched.
    double touched = 0;
    double used = 0;
    double size = 0;
    for (const Census::Range& range : finding.ranges) {
      for (const Census::Range& earlier :
           CensusAt(Midway(timeline_.seconds, growth.onset, timeline_.shutdown) / 2 +
                    growth.onset / 2)
               .unhooked_ranges) {
        if (earlier.start != range.start || earlier.end != range.end ||
            earlier.resident >= range.resident)
          continue;
        touched += range.resident - earlier.resident;
        used += range.resident;
        size += static_cast<double>(range.end - range.start);
      }
    }
    if (touched > (1 - kReplacingSlack) * growth.recent_bytes)
      finding.explanation = ExplainByCeiling(censuses_.back(), used, size);
    if (!finding.explanation.is_certain) {
      finding.remedy =
          WhoTouched(attributed_, finding.ranges).value_or(std::string(unhooked.remedy));
      if (growth.bytes < kNearlyAll * finding.held.value) finding.site.amount.value = growth.bytes;
    }
    AddFinding(std::move(finding), verdict_);
  }

  // Returns the most of the heap that can be younger than the tick.
  double AllocatedAndKept(uint32_t since) const {
    double bytes = 0;
    for (const uint32_t index : attributed_.Of({Kind::kMalloc})) {
      const Series& series = *attributed_.series[index];
      const Series::Point last = series.At(timeline_.ticks[timeline_.shutdown]);
      bytes += std::min(last.live.value, last.allocated.value - series.At(since).allocated.value);
    }
    return bytes;
  }

  void EvaluateUnseenBlocks() {
    const Census& last = censuses_.back();
    if (!last.heap_counted) return;
    double unseen = 0;
    const Curve curve = WithSamplingError(Line([&](size_t at) {
      const Census& census = censuses_[at];
      return unseen = census.heap_counted
                          ? std::max(0.0, *census.heap_counted - census.heap_sampled)
                          : unseen;
    }));
    const Growth growth = EstimateGrowth(timeline_, curve);
    // The slack is a share of what the sampled heap grew by.
    if (!IsNotable(growth) || growth.trend == Trend::kUneven ||
        curve.live.back().value - curve.bytes(growth.onset) <
            kAllocatorSlack * (last.heap_sampled - CensusAt(growth.onset).heap_sampled))
      return;
    Finding finding =
        Describe(curve, growth, Kind::kMalloc, "blocks that no hook saw being allocated");
    if (growth.bytes < kNearlyAll * finding.held.value) finding.site.amount.value = growth.bytes;
    finding.remedy =
        "The allocator counts them as in use. They come from calls that seep does not hook, such "
        "as __libc_malloc or mi_heap_malloc, or that a warning names.";
    if (growth.bytes < kAllocatorSlack * AllocatedAndKept(timeline_.ticks[growth.onset])) {
      finding.explanation = {Cause::kRetained, false,
                             "It may only be the allocator's rounding: blocks were replaced, "
                             "perhaps by ones that fit its size classes less well."};
    }
    AddFinding(std::move(finding), verdict_);
  }

  void EvaluateAllocator() {
    const double retained =
        static_cast<double>(ledger_.last().parts[Breakdown::kAllocatorRetained]);
    if (retained < std::max({8 * kMiB, resident_ / 5, 2 * ledger_.heap_error})) return;
    const Curve curve = CurveOf(attributed_, ledger_, Breakdown::kAllocatorRetained);
    const Growth growth = EstimateGrowth(timeline_, curve);
    Finding finding = Describe(curve, growth, Kind::kAllocator, "retained by the allocator");
    finding.site.amount =
        finding.held = {retained, 0, ledger_.heap_error * ledger_.heap_error / (1.96 * 1.96)};
    const Census& last = censuses_.back();
    const bool may_be_in_use = (last.may_miss_blocks || timeline_.began_late) && !last.heap_counted;
    const bool keeps_rising = growth.trend == Trend::kRising && IsNotable(growth);
    finding.explanation = {
        Cause::kRetained, !keeps_rising && !(may_be_in_use && Grows(growth.trend)),
        fmt::format("{:.0f}% of resident memory {}, with {} in use.{}", 100 * retained / resident_,
                    may_be_in_use ? "is the allocator's, and either free or in blocks that seep "
                                    "did not see being allocated"
                                  : "was freed by the program and is kept by the allocator",
                    FormatBytes(static_cast<double>(ledger_.last().parts[Breakdown::kMallocLive])),
                    keeps_rising ? " It keeps growing." : "")};
    if (may_be_in_use && timeline_.began_late)
      finding.notes.emplace_back(
          "A large block from before the recording, such as a vector's, may be filling up.");
    finding.remedy = AdviceOnRetention(profile_.process);
    AddFinding(std::move(finding), verdict_);
  }

  const AttributedProfile& attributed_;
  const Profile& profile_;
  const Timeline& timeline_;
  Verdict& verdict_;
  const Ledger& ledger_;
  double resident_;
  double notable_;  // the least growth without a stack that matters
  std::span<const Census> censuses_;
};

}  // namespace

void EvaluateLedger(const AttributedProfile& attributed, Verdict& verdict) {
  LedgerEvaluator(attributed, verdict).Run();
}

}  // namespace seep
