// Measures who holds each resident page. Only the worker uses it. The host runs on
// meanwhile, so the result is not quite of one moment.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <optional>

#include "interpose/agent_api/agent_api.h"
#include "interpose/base/keep_going.h"
#include "interpose/collect/collector.h"
#include "interpose/sources/census/allocator_statistics.h"
#include "interpose/sources/census/area_reader.h"
#include "interpose/sources/census/heap_survey.h"
#include "interpose/sources/census/ownership.h"
#include "interpose/sources/census/page_map.h"
#include "interpose/sources/census/pool_survey.h"
#include "interpose/sources/census/proc_files.h"
#include "interpose/sources/census/sharing_survey.h"
#include "interpose/sources/census/unhooked_ranges.h"
#include "interpose/sources/census/usage_table.h"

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

  struct Options {
    // A parent or a child may share pages with this process.
    bool has_relatives;
    // If the recording began late, the samples say nothing about what was allocated before.
    bool began_late;
    // A thread that is ending the process may hold the allocator's locks.
    bool may_ask_allocator;
    // If set, it is filled in as well.
    SharingSurvey* sharing;
    KeepGoing keep_going;
  };

  enum class Result { kTaken, kAbandoned, kUnreadable };

  Census(Collector& collector, AllocatorStatistics& allocator)
      : tables_(collector.tables), allocator_(allocator), usage_(collector.texts) {}

  Result Take(ProcFiles& files, const Options& options);

  const Totals& totals() const { return totals_; }
  const First& first() const { return first_; }
  UsageTable& usage() { return usage_; }
  const PoolSurvey& pools() const { return pools_; }

  // Returns the owners for one pass over the address space, by what the last census found in the
  // heap.
  Ownership Owners(PageMap& pages, int memory) {
    return {tables_, FindRegions(), heap_.large_blocks(), pages, memory};
  }

 private:
  std::span<const Region> FindRegions();
  bool Sweep(ProcFiles& files, const Options& options);
  void Count(const Area& area, uintptr_t start, const Owner& owner, std::string_view name,
             SharingSurvey* sharing);
  void ReadStatus(ProcFiles& files);
  void AskAllocator(const Options& options);

  SharedTables& tables_;
  AllocatorStatistics& allocator_;
  Totals totals_;
  First first_;
  UsageTable usage_;
  AreaReader areas_;
  PageMap pages_;
  HeapSurvey heap_;
  PoolSurvey pools_;
  std::optional<int64_t> counted_beyond_sampled_;
  uint64_t spare_ = 0;
  bool has_swept_ = false;
  // The union leaves them uninitialised, so that only the pages in use become resident.
  union {
    std::array<Region, 4200> regions_;
  };
};

}  // namespace seep
