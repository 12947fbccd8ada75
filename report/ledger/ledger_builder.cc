#include "report/ledger/ledger_builder.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "report/ledger/pool_sizes.h"
#include "report/timeline/tick_lookup.h"

namespace seep {
namespace {

using Parts = std::array<double, Breakdown::kPartCount>;

// Growth after the last census is ignored below this share of resident memory.
constexpr double kNotableShare = 0.05;

// Makes the parts add up to the kernel's count. What they lack is unexplained, and any excess is
// taken off all parts alike.
Breakdown Reconcile(double seconds, double resident, Parts parts) {
  parts[Breakdown::kUnexplained] = 0;
  const double explained = std::accumulate(parts.begin(), parts.end(), 0.0);
  const double scale = explained > resident ? resident / explained : 1;
  Breakdown breakdown{seconds, std::llround(resident)};
  std::ranges::transform(parts, breakdown.parts.begin(),
                         [scale](double bytes) { return static_cast<int64_t>(bytes * scale); });
  breakdown.parts[Breakdown::kUnexplained] =
      breakdown.resident -
      std::accumulate(breakdown.parts.begin(), breakdown.parts.end(), int64_t{0});
  return breakdown;
}

double HeapInUse(const Census& census) { return census.heap_counted.value_or(census.heap_sampled); }

// Moves a pool's chunks out of the heap and the mappings. Its blocks need not be resident, and
// after an attach they may lie in older chunks.
void SplitPool(const PoolSizes& pool, Parts& parts) {
  const double in_heap = std::min(pool.in_heap, parts[Breakdown::kMallocLive]);
  const double in_mappings = std::min(pool.in_mappings, parts[Breakdown::kAnonymousMappings]);
  const double in_use = std::min(pool.blocks, in_heap + in_mappings);
  parts[Breakdown::kMallocLive] -= in_heap;
  parts[Breakdown::kAnonymousMappings] -= in_mappings;
  parts[Breakdown::kPoolsInUse] += in_use;
  parts[Breakdown::kPoolsFree] += in_heap + in_mappings - in_use;
}

class LedgerBuilder {
 public:
  explicit LedgerBuilder(const AttributedProfile& attributed)
      : attributed_(attributed),
        profile_(attributed.profile),
        timeline_(attributed.curves.timeline()),
        heap_(attributed.curves.SumToEnd(attributed.Of({Kind::kMalloc}))) {}

  Ledger Run() {
    if (heap_.size() == 0) return {};
    const size_t end = EndOfRun(attributed_);
    if (const auto last = attributed_.CensusAt(timeline_.ticks[end])) {
      Measure(*last);
      CarryForward(end);
    } else if (timeline_.resident_bytes[end] > 0) {
      ledger_.history = {Estimate(0), Estimate(end)};
      ledger_.heap_in_use = heap_.bytes(end);
    }
    ledger_.memory_files = attributed_.curves.BytesAt(attributed_.Of({Kind::kMemoryFile}), end);
    return std::move(ledger_);
  }

 private:
  double HeapError(const Census& census) const {
    if (census.heap_counted) return 0;
    const size_t moment = timeline_.MomentAt(census.seconds);
    // Few samples understate their own error: one time in twenty, three intervals' bytes have none.
    const auto unsampled =
        3 * static_cast<double>(profile_.ticks[timeline_.ticks[moment]].interval);
    return std::max(heap_.live[moment].Error(),
                    std::min(unsampled, census.held[Census::kAllocator]));
  }

  // Estimates a breakdown where there is no census. A block that was never touched is not resident,
  // so the heap's part is capped by what is.
  Breakdown Estimate(size_t moment) const {
    const Tick& tick = profile_.ticks[timeline_.ticks[moment]];
    double left = timeline_.resident_bytes[moment];
    Parts parts{};
    const auto take = [&](Breakdown::Part part, auto wanted) {
      left -= parts[part] = std::min(static_cast<double>(wanted), left);
    };
    take(Breakdown::kMappedFiles, tick.resident_file_bytes);
    take(Breakdown::kSeep, tick.own_bytes);
    take(Breakdown::kMallocLive, heap_.bytes(moment));
    return Reconcile(tick.seconds, timeline_.resident_bytes[moment], parts);
  }

  // Splits the allocator's memory in a recording that began late. What the process had at the start
  // has no owner, though blocks may since have been put into it, and that part can only shrink.
  static void SplitLate(const Census& census, Parts& parts) {
    const double pool = census.held[Census::kAllocator] + census.held[Census::kUnknown];
    // The samples know nothing of size classes, but the allocator's count has grown by those too.
    const double gained =
        census.first_counted > 0 ? census.heap_counted.value_or(0) - census.first_counted : 0;
    const double live =
        std::clamp(std::max(census.heap_sampled, gained) - census.heap_absent, 0.0, pool);
    const double rest = pool - live;
    const double known_as_allocators = std::max(0.0, census.held[Census::kAllocator] - live);
    const double free = census.heap_counted
                            ? std::max(0.0, census.held[Census::kAllocator] -
                                                (*census.heap_counted - census.heap_absent))
                            : 0;
    const double older = std::min(rest - std::min(free, rest), census.first_pool);
    parts[Breakdown::kMallocLive] = live;
    parts[Breakdown::kBeforeAttach] = older;
    parts[Breakdown::kAllocatorRetained] =
        std::min(rest - older,
                 census.heap_counted ? std::max(free, census.heap_spare) : known_as_allocators);
  }

  Parts Split(const Census& census) const {
    const double in_use = std::max(0.0, HeapInUse(census) - census.heap_absent);
    double allocator = census.held[Census::kAllocator];
    // Some blocks may be surely resident, yet lie in no memory that is known as the allocator's. It
    // got that memory before seep was loaded, or from mmap when brk failed.
    const double shortfall = in_use - allocator;
    if (census.swapped == 0 && shortfall > 2 * HeapError(census) + allocator / 10) {
      allocator += std::min(shortfall, census.held[Census::kUnknown]);
    }
    Parts parts{};
    parts[Breakdown::kMallocLive] = std::min(in_use, allocator);
    parts[Breakdown::kAllocatorRetained] = allocator - parts[Breakdown::kMallocLive];
    parts[Breakdown::kAnonymousMappings] = census.held[Census::kMappings];
    parts[Breakdown::kMappedFiles] = census.held[Census::kFiles];
    parts[Breakdown::kSharedMemory] = census.held[Census::kSharedMemory];
    parts[Breakdown::kThreadStacks] = census.held[Census::kStacks];
    parts[Breakdown::kJavaHeap] = census.held[Census::kJavaHeap];
    parts[Breakdown::kCodeCache] = census.held[Census::kCodeCache];
    parts[Breakdown::kSeep] = census.held[Census::kSeep];
    if (profile_.process.began_late) SplitLate(census, parts);
    return parts;
  }

  std::vector<Usage> AnonymousUsage(Kind kind) const {
    SeriesIds members = attributed_.Of({kind});
    std::erase_if(members, [this](uint32_t index) {
      return profile_.series[index].resource != Resource::kMapping;
    });
    return attributed_.SumUsage(members);
  }

  void Measure(size_t last) {
    const std::array<std::pair<Breakdown::Part, std::vector<Usage>>, 3> of_jvm = {
        {{Breakdown::kMetaspace, AnonymousUsage(Kind::kMetaspace)},
         {Breakdown::kGcTables, AnonymousUsage(Kind::kGcTables)},
         {Breakdown::kOtherJvm, AnonymousUsage(Kind::kOtherJvm)}}};
    std::vector<std::vector<PoolSizes>> pools;
    for (const Pool& pool : kPools) {
      if (attributed_.pools.IsSeen(pool)) pools.push_back(MeasurePool(attributed_, pool));
    }
    for (size_t index = 0; index <= last; ++index) {
      const Census& census = profile_.censuses[index];
      Parts parts = Split(census);
      for (const auto& [part, usage] : of_jvm) {
        parts[part] = std::min(usage[index].resident, parts[Breakdown::kAnonymousMappings]);
        parts[Breakdown::kAnonymousMappings] -= parts[part];
      }
      for (const std::vector<PoolSizes>& pool : pools) SplitPool(pool[index], parts);
      ledger_.history.push_back(Reconcile(census.seconds, census.resident, parts));
    }
    const Census& census = profile_.censuses[last];
    ledger_.is_measured = true;
    ledger_.heap_in_use = profile_.process.began_late ? census.heap_sampled : HeapInUse(census);
    for (const std::vector<PoolSizes>& pool : pools)
      ledger_.heap_in_use -= std::min(ledger_.heap_in_use, pool[last].heap_chunks);
    ledger_.heap_error = HeapError(census);
    ledger_.swapped = census.swapped;
    ledger_.hugetlb = census.hugetlb;
    ledger_.transparent_huge = census.transparent_huge;
  }

  // Adds a breakdown for the end of the run. What came after the last census goes to the heap and
  // the mappings as far as the hooks saw those grow, and is otherwise unexplained.
  void CarryForward(size_t end) {
    const Breakdown measured = ledger_.history.back();
    double left = timeline_.resident_bytes[end] - static_cast<double>(measured.resident);
    if (timeline_.seconds[end] <= measured.seconds ||
        left < kNotableShare * static_cast<double>(measured.resident)) {
      return;
    }
    Parts parts{};
    std::ranges::copy(measured.parts, parts.begin());
    const Curve mappings = attributed_.curves.SumToEnd(attributed_.Of({Kind::kMapping}));
    for (const auto& [part, curve] : {std::pair(Breakdown::kMallocLive, &std::as_const(heap_)),
                                      std::pair(Breakdown::kAnonymousMappings, &mappings)}) {
      const double gain = std::clamp(
          curve->bytes(end) - curve->bytes(timeline_.MomentAt(measured.seconds)), 0.0, left);
      parts[part] += gain;
      left -= gain;
    }
    ledger_.carried_from_seconds = measured.seconds;
    ledger_.history.push_back(
        Reconcile(timeline_.seconds[end], timeline_.resident_bytes[end], parts));
  }

  const AttributedProfile& attributed_;
  const Profile& profile_;
  const Timeline& timeline_;
  Curve heap_;
  Ledger ledger_;
};

size_t CensusCount(const Ledger& ledger) {
  return ledger.history.size() - (ledger.carried_from_seconds ? 1 : 0);
}

}  // namespace

Ledger BuildLedger(const AttributedProfile& attributed) {
  if (!attributed.profile.IsInspection()) return LedgerBuilder(attributed).Run();
  const Inspection& inspection = *attributed.profile.inspection;
  return {.is_measured = true,
          .history = {inspection.memory},
          .heap_in_use = inspection.in_use,
          .swapped = inspection.swapped};
}

const Census& LastCensus(const AttributedProfile& attributed, const Ledger& ledger) {
  return attributed.profile.censuses[CensusCount(ledger) - 1];
}

Curve CurveOf(const AttributedProfile& attributed, const Ledger& ledger, Breakdown::Part part) {
  std::vector<double> values;
  for (const Breakdown& breakdown : std::span(ledger.history).first(CensusCount(ledger))) {
    values.push_back(static_cast<double>(breakdown.parts[part]));
  }
  return attributed.curves.FromCensuses(values);
}

}  // namespace seep
