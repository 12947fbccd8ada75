#include "interpose/sources/census/page_map.h"

#include <sys/ioctl.h>

#include <algorithm>

#include "interpose/base/system.h"
#include "interpose/platform/cpu.h"
#include "interpose/platform/newer_linux.h"

namespace seep {
namespace {

// PAGEMAP_SCAN, from Linux 6.7 on.
struct ScanRequest {
  uint64_t size, flags, start, end, walk_end, runs, run_capacity, max_pages;
  uint64_t inverted, required, any_of, returned;
};
static_assert(kPagemapScan == _IOWR('f', 16, ScanRequest));
enum Category : uint64_t {
  kFile = 4,
  kPresent = 8,
  kSwapped = 16,
  kZeroPage = 32,
  kHuge = 64,
  kGuard = 256
};

// The bits of an entry. Linux 4.2 added the first.
constexpr uint64_t kEntryExclusive = uint64_t{1} << 56;
// A guard region also counts as swapped. Linux 6.15 added this bit, and the category.
constexpr uint64_t kEntryGuard = uint64_t{1} << 58;
constexpr uint64_t kEntryFileOrShared = uint64_t{1} << 61;
constexpr uint64_t kEntrySwapped = uint64_t{1} << 62;
constexpr uint64_t kEntryPresent = uint64_t{1} << 63;

// These bound the time under the lock: by pages, by empty page tables, and by mappings passed.
constexpr uint64_t kMostPages = 16384;
constexpr uint64_t kLongestScan = 512 << 20;
constexpr uint64_t kLookAhead = 1 << 20;

bool IsResident(uint64_t categories) { return (categories & (kPresent | kZeroPage)) == kPresent; }

}  // namespace

void PageMap::Begin(int pagemap, bool has_relatives, Method method) {
  pagemap_ = pagemap;
  known_start_ = known_end_ = 0;
  // This page has just been written, so it is resident and nobody else's.
  const uintptr_t own_page = PageOf(reinterpret_cast<uintptr_t>(&pagemap_));
  can_scan_ = false;
  entries_[0] = 0;
  for (const bool tells_guards : {true, false}) {
    if (can_scan_ || method != Method::kBest) break;
    tells_guards_ = tells_guards;  // a kernel refuses a category that it does not know
    can_scan_ = Scan(own_page, own_page + PageBytes());
  }
  failed_ = !can_scan_ && !ReadEntries(own_page, own_page + PageBytes());
  tells_exclusive_ = can_scan_ || (entries_[0] & kEntryExclusive) != 0;
  counts_shared_ = has_relatives || (entries_[0] & kEntryExclusive) == 0;
}

bool PageMap::Scan(uintptr_t start, uintptr_t end) {
  ScanRequest request{.size = sizeof request,
                      .start = start,
                      .end = end,
                      .runs = reinterpret_cast<uintptr_t>(runs_.data()),
                      // The kernel's own buffer holds this many, so one pass fills them.
                      .run_capacity = 512,
                      .max_pages = kMostPages,
                      .any_of = kPresent | kSwapped,
                      .returned = kPresent | kSwapped | kZeroPage | kHuge |
                                  (tells_files_ ? kFile : uint64_t{0}) |
                                  (tells_guards_ ? kGuard : uint64_t{0})};
  const long count = Syscall(SYS_ioctl, pagemap_, kPagemapScan, &request);
  if (count < 0 || request.walk_end <= start) return false;
  run_count_ = count;
  known_start_ = start;
  known_end_ = request.walk_end;
  return true;
}

bool PageMap::ReadEntries(uintptr_t start, uintptr_t end) {
  constexpr long kEntryBytes = sizeof(uint64_t);
  const size_t wanted = std::min<size_t>((end - start) / PageBytes(), kCapacity);
  const long length = Syscall(SYS_pread64, pagemap_, entries_.data(), wanted * kEntryBytes,
                              start / PageBytes() * kEntryBytes);
  if (length < kEntryBytes) return false;
  run_count_ = 0;
  known_start_ = known_end_ = start;
  for (const uint64_t entry : std::span(entries_).first(length / kEntryBytes)) {
    const uintptr_t page = known_end_;
    known_end_ += PageBytes();
    if ((entry & (kEntryPresent | kEntrySwapped)) == 0 || (entry & kEntryGuard) != 0) continue;
    const bool counts = counts_shared_ || (entry & (kEntryExclusive | kEntryFileOrShared)) != 0;
    const uint64_t categories =
        (entry & kEntryPresent) == 0 ? kSwapped
        : counts ? kPresent | ((entry & kEntryFileOrShared) != 0 ? kFile : uint64_t{0})
                 : kZeroPage;
    const Run* last = run_count_ == 0 ? nullptr : &runs_[run_count_ - 1];
    if (last == nullptr || last->end != page || last->categories != categories) {
      runs_[run_count_++] = {page, 0, categories};
    }
    runs_[run_count_ - 1].end = known_end_;
  }
  return true;
}

std::span<const PageMap::Run> PageMap::RunsFrom(uintptr_t start, uintptr_t wanted_end) {
  if (start < known_start_ || start >= known_end_) {
    wanted_end = std::min(wanted_end, start + kLongestScan);
    const uintptr_t ahead = std::max(wanted_end, start + kLookAhead);
    // A scan is refused if it reaches past the end of the address space.
    if (!(can_scan_ ? Scan(start, ahead) || Scan(start, wanted_end) : ReadEntries(start, ahead))) {
      failed_ = true;
      run_count_ = 0;
      known_start_ = start;
      known_end_ = UINTPTR_MAX;
    }
  }
  const std::span<const Run> runs(runs_.data(), run_count_);
  return {std::ranges::upper_bound(runs, start, {}, &Run::end), runs.end()};
}

PageCounts PageMap::Count(uintptr_t start, uintptr_t end) {
  PageCounts counts;
  for (; start < end; start = known_end_) {
    for (const Run& run : RunsFrom(start, end)) {
      if (run.start >= end) break;
      const uint64_t bytes = std::min(run.end, end) - std::max(run.start, start);
      if (IsResident(run.categories)) counts.resident += bytes;
      if (IsResident(run.categories) && (run.categories & kHuge) != 0) counts.huge += bytes;
      if ((run.categories & (kSwapped | kGuard)) == kSwapped)
        (has_swap_ ? counts.swapped : counts.resident) += bytes;
    }
  }
  return counts;
}

uint64_t PageMap::CountFilePages(uintptr_t start, uintptr_t end) {
  tells_files_ = true;
  known_end_ = known_start_;
  uint64_t bytes = 0;
  for (; start < end; start = known_end_) {
    for (const Run& run : RunsFrom(start, end)) {
      if (run.start < end && IsResident(run.categories) && (run.categories & kFile) != 0) {
        bytes += std::min(run.end, end) - std::max(run.start, start);
      }
    }
  }
  tells_files_ = false;
  return bytes;
}

// A scan cannot tell this. Each read covers the next entries whether resident or not, so that a
// patchy heap takes no more calls than a dense one.
uint64_t PageMap::CountShared(uintptr_t start, uintptr_t end) {
  constexpr long kEntryBytes = sizeof(uint64_t);
  uint64_t bytes = 0;
  while (tells_exclusive_ && (start = FirstResident(start, end)) < end) {
    const size_t count = std::min<size_t>((end - start + PageBytes() - 1) / PageBytes(), kCapacity);
    if (!ReadAt(pagemap_, entries_.data(), count * kEntryBytes, start / PageBytes() * kEntryBytes))
      break;
    for (const uint64_t entry : std::span(entries_).first(count)) {
      if ((entry & (kEntryPresent | kEntryExclusive)) == kEntryPresent) bytes += PageBytes();
    }
    start += count * PageBytes();
  }
  return bytes;
}

uintptr_t PageMap::EndOfResident(uintptr_t start, uintptr_t end) {
  for (const Run& run : RunsFrom(start, end)) {
    if (run.start > start || start >= end || !IsResident(run.categories)) break;
    start = run.end;
  }
  return std::min(start, end);
}

uintptr_t PageMap::FirstResident(uintptr_t start, uintptr_t end) {
  for (; start < end; start = known_end_) {
    for (const Run& run : RunsFrom(start, end)) {
      if (IsResident(run.categories)) return std::clamp(run.start, start, end);
    }
  }
  return end;
}

}  // namespace seep
