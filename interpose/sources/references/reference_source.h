// Scans for references to the sampled blocks, when that is asked for or falls due. Only the
// worker uses it.
#pragma once

#include "interpose/sources/census/census_source.h"
#include "interpose/sources/references/scan_schedule.h"
#include "interpose/sources/source.h"

namespace seep {

class ReferenceSource final : public Source {
 public:
  // A scan learns from the last census which memory belongs to whom.
  ReferenceSource(Collector& collector, CensusSource& census)
      : Source(collector), census_(census) {}

  void Measure(const Occasion& occasion, ChunkBuffer& records) override;
  void ChildAfterFork(bool) override { schedule_ = {}; }

 private:
  ScanSchedule::Reading Read(const Occasion& occasion);
  void RunScan(const Occasion& occasion, ChunkBuffer& records);

  CensusSource& census_;
  ScanSchedule schedule_;
};

}  // namespace seep
