// Which pages are resident, from /proc/PID/pagemap. smaps would hold the kernel's mapping lock for
// a whole mapping, however large, and could not tell apart the owners of mappings that have merged.
// Here each request covers at most 64 MiB of pages. It is fastest in order of address.
#pragma once

#include <array>
#include <cstdint>
#include <span>

namespace seep {

struct PageCounts {
  uint64_t resident = 0;  // in bytes
  uint64_t swapped = 0;
  uint64_t huge = 0;  // a part of `resident`; known only if the kernel can scan
};

class PageMap {
 public:
  enum class Method { kBest, kEntryByEntry };

  // Entry by entry, the zero page looks like a page that is shared with a relative. So such pages
  // count only if the process `has_relatives`.
  void Begin(int pagemap, bool has_relatives, Method method = Method::kBest);

  // A page that the kernel is moving looks swapped. So such pages count as resident unless the
  // process has some in swap.
  void SetHasSwap(bool has_swap) { has_swap_ = has_swap; }

  PageCounts Count(uintptr_t start, uintptr_t end);
  // Returns the resident bytes that are a file's or shared. It costs more, since the kernel looks
  // at each page.
  uint64_t CountFilePages(uintptr_t start, uintptr_t end);
  // Returns the resident bytes that another process has too. It costs as much more.
  uint64_t CountShared(uintptr_t start, uintptr_t end);
  // Calls visit(start, end) for each stretch of resident pages.
  template <typename Visit>
  void ForEachResident(uintptr_t start, uintptr_t end, Visit visit) {
    while ((start = FirstResident(start, end)) < end) {
      const uintptr_t stop = EndOfResident(start, end);
      visit(start, stop);
      start = stop;
    }
  }
  // Returns the first resident address, or `end` if there is none.
  uintptr_t FirstResident(uintptr_t start, uintptr_t end);

  // Returns how far the pages from `start` on are known to be resident.
  uintptr_t EndOfResident(uintptr_t start, uintptr_t end);

  bool can_scan() const { return can_scan_; }
  bool failed() const { return failed_; }

 private:
  // This is the kernel's struct page_region, which older headers lack.
  struct Run {
    uint64_t start;
    uint64_t end;
    uint64_t categories;
  };
  static constexpr size_t kCapacity = 2048;

  // Learns about the pages from `start` on, and returns the runs that end after it.
  std::span<const Run> RunsFrom(uintptr_t start, uintptr_t wanted_end);
  bool Scan(uintptr_t start, uintptr_t end);
  bool ReadEntries(uintptr_t start, uintptr_t end);

  int pagemap_ = 0;
  bool can_scan_ = false;
  bool counts_shared_ = false;
  bool tells_exclusive_ = false;
  bool failed_ = false;
  bool has_swap_ = true;
  bool tells_files_ = false;
  bool tells_guards_ = false;
  uintptr_t known_start_ = 0;
  uintptr_t known_end_ = 0;
  size_t run_count_ = 0;
  std::array<Run, kCapacity> runs_;
  std::array<uint64_t, kCapacity> entries_;
};

}  // namespace seep
