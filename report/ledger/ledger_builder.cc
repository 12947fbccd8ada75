#include "report/ledger/ledger_builder.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "report/timeline/tick_lookup.h"

namespace seep {
namespace {

using Parts = std::array<double, Balance::kPartCount>;

// Below this share of resident memory, a difference is not worth a second look.
constexpr double kNotableShare = 0.05;

// The kernel's own count has the last word: what is missing from it is unexplained, and any excess
// is taken off all parts alike.
Balance Close(double seconds, double resident, Parts parts) {
  parts[Balance::kUnexplained] = 0;
  const double explained = std::accumulate(parts.begin(), parts.end(), 0.0);
  const double scale = explained > resident ? resident / explained : 1;
  Balance balance{seconds, std::llround(resident)};
  std::ranges::transform(parts, balance.parts.begin(),
                         [scale](double bytes) { return static_cast<int64_t>(bytes * scale); });
  balance.parts[Balance::kUnexplained] =
      balance.resident - std::accumulate(balance.parts.begin(), balance.parts.end(), int64_t{0});
  return balance;
}

double HeapInUse(const Census& census) { return census.heap_counted.value_or(census.heap_sampled); }

class Accountant {
 public:
  explicit Accountant(const Subject& subject)
      : subject_(subject),
        profile_(subject.profile),
        timeline_(subject.curves.timeline()),
        heap_(subject.curves.SumToEnd(subject.Of({Kind::kMalloc}))) {}

  Ledger Run() {
    if (heap_.size() == 0) return {};
    const size_t end = EndOfRun(subject_);
    if (const auto last = subject_.CensusAt(timeline_.ticks[end])) {
      Measure(*last);
      CarryForward(end);
    } else if (timeline_.resident_bytes[end] > 0) {
      ledger_.history = {Estimate(0), Estimate(end)};
      ledger_.heap_in_use = heap_.bytes(end);
    }
    return std::move(ledger_);
  }

 private:
  double HeapError(const Census& census) const {
    return census.heap_counted ? 0 : heap_.live[timeline_.MomentAt(census.seconds)].Error();
  }

  // A block that was never touched is not resident, so the heap's part is capped by what is.
  Balance Estimate(size_t moment) const {
    const Tick& tick = profile_.ticks[timeline_.ticks[moment]];
    double left = timeline_.resident_bytes[moment];
    Parts parts{};
    const auto take = [&](Balance::Part part, auto wanted) {
      left -= parts[part] = std::min(static_cast<double>(wanted), left);
    };
    take(Balance::kMappedFiles, tick.resident_file_bytes);
    take(Balance::kSeep, tick.own_bytes);
    take(Balance::kMallocLive, heap_.bytes(moment));
    return Close(tick.seconds, timeline_.resident_bytes[moment], parts);
  }

  // What the process had as the recording began has no owner, though blocks may since have been put
  // into it. It can only shrink.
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
    parts[Balance::kMallocLive] = live;
    parts[Balance::kBeforeAttach] = older;
    parts[Balance::kAllocatorRetained] =
        std::min(rest - older,
                 census.heap_counted ? std::max(free, census.heap_spare) : known_as_allocators);
  }

  Parts Split(const Census& census) const {
    const double in_use = std::max(0.0, HeapInUse(census) - census.heap_absent);
    double allocator = census.held[Census::kAllocator];
    // Blocks that are surely resident, yet in no memory known as the allocator's: it got that
    // before seep was loaded, or from mmap when brk failed.
    const double shortfall = in_use - allocator;
    if (census.swapped == 0 && shortfall > 2 * HeapError(census) + allocator / 10) {
      allocator += std::min(shortfall, census.held[Census::kUnknown]);
    }
    Parts parts{};
    parts[Balance::kMallocLive] = std::min(in_use, allocator);
    parts[Balance::kAllocatorRetained] = allocator - parts[Balance::kMallocLive];
    parts[Balance::kAnonymousMappings] = census.held[Census::kMappings];
    parts[Balance::kMappedFiles] = census.held[Census::kFiles];
    parts[Balance::kSharedMemory] = census.held[Census::kSharedMemory];
    parts[Balance::kThreadStacks] = census.held[Census::kStacks];
    parts[Balance::kJavaHeap] = census.held[Census::kJavaHeap];
    parts[Balance::kCodeCache] = census.held[Census::kCodeCache];
    parts[Balance::kSeep] = census.held[Census::kSeep];
    if (profile_.process.began_late) SplitLate(census, parts);
    return parts;
  }

  std::vector<Usage> AnonymousUsage(Kind kind) const {
    Members members = subject_.Of({kind});
    std::erase_if(members, [this](uint32_t index) {
      return profile_.series[index].resource != Resource::kMapping;
    });
    return subject_.SumUsage(members);
  }

  void Measure(size_t last) {
    const std::array<std::pair<Balance::Part, std::vector<Usage>>, 3> of_jvm = {
        {{Balance::kMetaspace, AnonymousUsage(Kind::kMetaspace)},
         {Balance::kGcTables, AnonymousUsage(Kind::kGcTables)},
         {Balance::kOtherJvm, AnonymousUsage(Kind::kOtherJvm)}}};
    for (size_t index = 0; index <= last; ++index) {
      const Census& census = profile_.censuses[index];
      Parts parts = Split(census);
      for (const auto& [part, usage] : of_jvm) {
        parts[part] = std::min(usage[index].resident, parts[Balance::kAnonymousMappings]);
        parts[Balance::kAnonymousMappings] -= parts[part];
      }
      ledger_.history.push_back(Close(census.seconds, census.resident, parts));
    }
    const Census& census = profile_.censuses[last];
    ledger_.is_measured = true;
    ledger_.heap_in_use = profile_.process.began_late ? census.heap_sampled : HeapInUse(census);
    ledger_.heap_error = HeapError(census);
    ledger_.swapped = census.swapped;
    ledger_.hugetlb = census.hugetlb;
    ledger_.transparent_huge = census.transparent_huge;
  }

  // What came after the last census goes to the heap and the mappings as far as the hooks saw those
  // grow, and is otherwise unexplained.
  void CarryForward(size_t end) {
    const Balance measured = ledger_.history.back();
    double left = timeline_.resident_bytes[end] - static_cast<double>(measured.resident);
    if (timeline_.seconds[end] <= measured.seconds ||
        left < kNotableShare * static_cast<double>(measured.resident)) {
      return;
    }
    Parts parts{};
    std::ranges::copy(measured.parts, parts.begin());
    const Curve mappings = subject_.curves.SumToEnd(subject_.Of({Kind::kMapping}));
    for (const auto& [part, curve] : {std::pair(Balance::kMallocLive, &std::as_const(heap_)),
                                      std::pair(Balance::kAnonymousMappings, &mappings)}) {
      const double gain = std::clamp(
          curve->bytes(end) - curve->bytes(timeline_.MomentAt(measured.seconds)), 0.0, left);
      parts[part] += gain;
      left -= gain;
    }
    ledger_.carried_from_seconds = measured.seconds;
    ledger_.history.push_back(Close(timeline_.seconds[end], timeline_.resident_bytes[end], parts));
  }

  const Subject& subject_;
  const Profile& profile_;
  const Timeline& timeline_;
  Curve heap_;
  Ledger ledger_;
};

size_t CensusCount(const Ledger& ledger) {
  return ledger.history.size() - (ledger.carried_from_seconds ? 1 : 0);
}

}  // namespace

Ledger DrawUpLedger(const Subject& subject) { return Accountant(subject).Run(); }

const Census& LastCensus(const Subject& subject, const Ledger& ledger) {
  return subject.profile.censuses[CensusCount(ledger) - 1];
}

Curve CurveOf(const Subject& subject, const Ledger& ledger, Balance::Part part) {
  std::vector<double> values;
  for (const Balance& balance : std::span(ledger.history).first(CensusCount(ledger))) {
    values.push_back(static_cast<double>(balance.parts[part]));
  }
  return subject.curves.FromCensuses(values);
}

}  // namespace seep
