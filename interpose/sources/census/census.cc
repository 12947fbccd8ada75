#include "interpose/sources/census/census.h"

#include <pthread.h>

#include <algorithm>
#include <memory>
#include <numeric>

#include "interpose/base/arena.h"
#include "interpose/base/platform/libc.h"
#include "interpose/base/safe_point.h"
#include "interpose/base/system.h"
#include "interpose/collect/runtime_agent.h"
#include "interpose/platform/cpu.h"

namespace seep {
namespace {

using format::Part;

// A step is one stretch of at most this size. keep_going() is called after this many steps, or
// after that many bytes.
constexpr uintptr_t kLongestStep = 512 << 20;
constexpr uint64_t kStepsBetweenPauses = 256;

constexpr uint64_t kNotableBytes = 4 << 20;
constexpr uint64_t kNotableShare = 10;

size_t Index(Part part) { return static_cast<size_t>(part); }

// The pages of hugetlb mappings are not part of the resident size.
bool IsHugetlb(const Area& area) {
  return area.name.starts_with("/anon_hugepage") || area.name.starts_with("/dev/hugepages/") ||
         area.name.starts_with("/memfd:java_heap.hugetlb");
}

}  // namespace

std::span<const Region> Census::FindRegions() {
  const ListRegions list = runtime_agent.list_regions;
  size_t count = list == nullptr ? 0 : list(regions_);
  const auto here = reinterpret_cast<uintptr_t>(&count);
  bool is_on_own_thread = true;
  for (const arena::Extent& extent : arena::Extents()) {
    const Region region{extent.start, PageAtOrAfter(extent.start + extent.bytes), Part::kOwn};
    if (region.start != 0 && count + 1 < regions_.size()) regions_[count++] = region;
    is_on_own_thread &= here < region.start || here >= region.end;
  }
  // This thread's stack, as far as it has been used.
  if (is_on_own_thread)
    regions_[count++] = {PageOf(here) - 4 * PageBytes(), EndOfThreadStack(), Part::kOwn};
  const auto regions = std::span(regions_).first(count);
  std::ranges::sort(regions, {}, &Region::start);
  return regions;
}

void Census::Count(const Area& area, uintptr_t start, const Owner& owner, std::string_view name,
                   SharingSurvey* sharing) {
  using enum format::UsageValue;
  const auto is = [&](Range::State state) { return owner.range && owner.range->state == state; };
  const bool may_be_resident =
      MayBeResident(area, pages_) || is(Range::State::kProtected) || is(Range::State::kLazilyFreed);
  const PageCounts pages = may_be_resident ? pages_.Count(start, owner.end) : PageCounts{};
  if (!IsHugetlb(area)) {
    totals_.parts[Index(owner.part)] += pages.resident;
    if (sharing != nullptr && pages.resident != 0)
      sharing->Add(pages_, area, start, owner.end, owner.part, pages.resident);
    if (totals_.transparent_huge) *totals_.transparent_huge += pages.huge;
    if (owner.is_unhooked && pages.resident != 0) {
      totals_.unhooked[Index(owner.part)].Add(start, owner.end, pages.resident, name);
    }
  }
  if (!owner.range) return;
  const bool is_file = owner.range->backing == Range::Backing::kFile;
  Usage* usage = usage_.Row(owner.range->series, is_file ? area.name : "");
  if (usage == nullptr) return;
  (*usage)[area.is_accessible ? kUsageAccessible : kUsageReserved] += owner.end - start;
  (*usage)[kUsageResident] += pages.resident;
  (*usage)[kUsageSwapped] += pages.swapped;
  if (is(Range::State::kLazilyFreed)) (*usage)[kUsageDroppable] += pages.resident;
  if (owner.part == Part::kFiles) {
    // A page that is written in a private mapping becomes the process's own.
    const bool has_copies = area.is_writable && !area.is_shared && pages.resident != 0;
    (*usage)[kUsageDroppable] +=
        has_copies ? pages_.CountFilePages(start, owner.end) : pages.resident;
  }
  if (start == area.start) ++(*usage)[kUsageAreas];
  if (is(Range::State::kUnjoined) && owner.end == owner.range->end) ++(*usage)[kUsageUnjoined];
}

bool Census::Sweep(ProcFiles& files, const Options& options) {
  Ownership ownership = Owners(pages_, files.Descriptor(ProcFiles::kMem));
  areas_.Begin(files.Descriptor(ProcFiles::kMaps));
  uintptr_t at = 0;
  uint64_t steps = 0;
  for (Area area; areas_.Next(area) && area.name != "[vsyscall]";) {
    ++totals_.areas;
    ownership.Enter(area);
    if (options.began_late && !has_swept_) ownership.Inherit(area);
    for (at = std::max(at, area.start); at < area.end;) {
      const uintptr_t limit = area.is_accessible ? std::min(area.end, at + kLongestStep) : area.end;
      const Owner owner = ownership.At(area, at, limit);
      const bool is_static_data = owner.part == Part::kFiles && area.IsAnonymous();
      Count(area, at, owner, is_static_data ? ownership.module_name() : area.name, options.sharing);
      steps += 1 + std::min(owner.end - at, kLongestStep) / (kLongestStep / kStepsBetweenPauses);
      at = owner.end;
      if (steps < kStepsBetweenPauses) continue;
      steps = 0;
      if (!options.keep_going()) return false;
    }
  }
  if (!areas_.failed()) ownership.Finish();
  has_swept_ = true;
  for (UnhookedRanges& ranges : totals_.unhooked) ranges.Close();
  return true;
}

void Census::ReadStatus(ProcFiles& files) {
  constexpr uint64_t kKiB = 1024;
  std::array<char, 4096> buffer{};
  const std::string_view status = ReadStart(files.Descriptor(ProcFiles::kStatus), buffer);
  totals_.swapped = NumberAfter(status, "VmSwap:") * kKiB;
  totals_.hugetlb = NumberAfter(status, "HugetlbPages:") * kKiB;
}

void Census::AskAllocator(const Options& options) {
  const auto sampled = static_cast<int64_t>(totals_.heap_sampled);
  const bool asks = options.may_ask_allocator && IsAtSafePoint();
  if (asks) {
    const uint64_t accounted = totals_.heap_sampled - totals_.heap_absent;
    const uint64_t notable = std::max(kNotableBytes, totals_.resident / kNotableShare);
    const auto answer = allocator_.Ask(
        !options.began_late && totals_.parts[Index(Part::kAllocator)] > accounted + notable);
    counted_beyond_sampled_.reset();
    // The heap that the answer is not about goes by its samples.
    const auto other = static_cast<int64_t>(heap_.bytes_in_other_heap());
    const int64_t answered_for = allocator_.counts_other_heap() ? other : sampled - other;
    if (answer) counted_beyond_sampled_ = static_cast<int64_t>(answer->in_use) - answered_for;
    spare_ = answer ? answer->held - std::min(answer->held, answer->in_use) : 0;
  }
  totals_.heap_spare = spare_;
  if (counted_beyond_sampled_) {
    totals_.heap_counted = std::max<int64_t>(1, sampled + *counted_beyond_sampled_);
    totals_.count_is_carried = !asks;
  }
}

Census::Result Census::Take(ProcFiles& files, const Options& options) {
  const uint64_t before = files.ReadResident().bytes;
  pages_.Begin(files.Descriptor(ProcFiles::kPagemap), options.has_relatives);
  pages_.SetHasSwap(files.HasPagesInSwap());
  if (before == 0 || pages_.failed() || files.Descriptor(ProcFiles::kMem) < 0) {
    return Result::kUnreadable;
  }
  std::construct_at(&totals_);
  if (pages_.can_scan()) totals_.transparent_huge = 0;
  usage_.BeginCensus();
  heap_.Take(tables_, allocator_.is_libc());
  pools_.Take(tables_, heap_.large_blocks(), usage_);
  if (!Sweep(files, options)) return Result::kAbandoned;
  if (areas_.failed() || pages_.failed()) return Result::kUnreadable;

  // What changed during the sweep is not unexplained. Any other difference from the kernel's count
  // shows in the ledger.
  const uint64_t after = files.ReadResident().bytes;
  const uint64_t found = std::accumulate(totals_.parts.begin(), totals_.parts.end(), uint64_t{0});
  totals_.resident = std::clamp(found, std::min(before, after), std::max(before, after));
  totals_.heap_sampled = heap_.bytes_in_use();
  totals_.heap_absent = std::min(
      heap_.AbsentBytes(pages_, pools_.has_seen_pool() ? &usage_ : nullptr), totals_.heap_sampled);
  AskAllocator(options);
  ReadStatus(files);
  if (options.began_late && first_.pool == 0) {
    first_ = {totals_.parts[Index(Part::kAllocator)] + totals_.parts[Index(Part::kUnexplained)],
              totals_.heap_counted};
  }
  return Result::kTaken;
}

}  // namespace seep
