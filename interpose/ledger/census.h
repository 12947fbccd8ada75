// Measures who holds each resident page. For the housekeeper. The host runs on meanwhile, so the
// result is not quite of one moment.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <optional>

#include "interpose/core/agent_api.h"
#include "interpose/ledger/area_reader.h"
#include "interpose/ledger/heap_survey.h"
#include "interpose/ledger/ownership.h"
#include "interpose/ledger/page_map.h"
#include "interpose/ledger/proc_files.h"
#include "interpose/ledger/unhooked_ranges.h"
#include "interpose/ledger/usage_table.h"

namespace seep {

class Census {
 public:
  // format::CensusField explains these.
  struct Totals {
    uint64_t resident = 0;
    std::array<uint64_t, format::kPartCount> parts{};
    std::array<UnhookedRanges, format::kPartCount> unhooked{};
    uint64_t swapped = 0;
    uint64_t hugetlb = 0;
    std::optional<uint64_t> transparent_huge;
    uint64_t areas = 0;
    uint64_t heap_sampled = 0;
    uint64_t heap_counted = 0;
    bool count_is_carried = false;
    uint64_t heap_spare = 0;
    uint64_t heap_absent = 0;
  };

  struct First {
    uint64_t pool = 0;
    uint64_t counted = 0;
  };

  struct Terms {
    bool has_relatives;
    // The samples then say nothing about what was allocated and freed before.
    bool began_late;
    // A thread that is ending the process may hold the allocator's locks.
    bool may_ask_allocator;
    // Called every millisecond or so. The census is abandoned if it returns false.
    bool (*may_go_on)();
  };

  enum class Result { kTaken, kAbandoned, kUnreadable };

  Result Take(ProcFiles& files, const Terms& terms);

  const Totals& totals() const { return totals_; }
  const First& first() const { return first_; }
  UsageTable& usage() { return usage_; }

  // For a pass over the address space, by what the last census has learnt of the heap.
  Ownership Owners(PageMap& pages, int memory) {
    return {FindRegions(), heap_.large_blocks(), pages, memory};
  }

  // Any thread may call this.
  static void SetRuntimeRegions(ListRegions list);

 private:
  std::span<const Region> FindRegions();
  bool Sweep(ProcFiles& files, const Terms& terms);
  void Count(const Area& area, uintptr_t start, const Holder& holder, std::string_view name);
  void ReadStatus(ProcFiles& files);
  void AskAllocator(const Terms& terms);

  Totals totals_;
  First first_;
  UsageTable usage_;
  AreaReader areas_;
  PageMap pages_;
  HeapSurvey heap_;
  std::optional<int64_t> counted_beyond_sampled_;
  uint64_t spare_ = 0;
  bool has_swept_ = false;
  std::array<Region, 4200> regions_{};
};

}  // namespace seep
