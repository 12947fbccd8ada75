// Takes the censuses of this process as they fall due, and reads its resident size for each tick.
// For the worker.
#pragma once

#include <cstdint>

#include "interpose/sources/census/allocator_statistics.h"
#include "interpose/sources/census/census.h"
#include "interpose/sources/census/census_encoder.h"
#include "interpose/sources/census/census_schedule.h"
#include "interpose/sources/census/memory_limit.h"
#include "interpose/sources/census/proc_files.h"
#include "interpose/sources/source.h"

namespace seep {

class CensusSource final : public Source {
 public:
  explicit CensusSource(Collector& collector) : Source(collector), allocator_(collector.tables) {}

  ProcFiles::Resident ReadResident() { return files_.ReadResident(); }

  // A scan for references builds on these. The census is null until the first attempt.
  ProcFiles& files() { return files_; }
  Census* census() const { return progress_.census; }
  bool is_last_census_whole() const { return progress_.is_whole; }
  const AllocatorStatistics& allocator() const { return allocator_; }

  void UseTable(bool in_host_table) override;
  void HoldFiles() override;
  void CloseFiles() override;
  void Start() override;
  void BeforeTick(Gauges& gauges) override;
  void Measure(const Occasion& occasion, ChunkBuffer& records) override;
  void AddToSnapshot(ChunkBuffer& records) override { Encode(true, records); }
  void ForgetWritten() override;
  void ChildAfterFork(bool records) override;

 private:
  // What a forked child does not take over.
  struct Progress {
    Census* census = nullptr;
    CensusSchedule schedule;
    uint64_t census_age = 0;
    bool is_whole = false;
    bool has_warned = false;
    bool is_limit_open = false;
    uint64_t limit_age = 0;
    Limits limits;
    uint64_t sharing_age = 0;
    FixedString<128> title;
  };

  CensusSchedule::Reading Read(const Occasion& occasion);
  bool WantsSharing(const Occasion& occasion) const;
  Census::Result Take(const Occasion& occasion, SharingSurvey* sharing);
  void ReadTitle();
  void ReadLimits(uint64_t age);
  void WarnOfNoLedger();
  void Encode(bool stands_alone, ChunkBuffer& records);

  AllocatorStatistics allocator_;
  ProcFiles files_;
  bool in_host_table_ = false;
  Progress progress_;
  MemoryLimit memory_limit_;
};

}  // namespace seep
