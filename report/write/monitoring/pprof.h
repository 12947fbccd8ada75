// Writes a report or a difference as a gzipped pprof profile.
#pragma once

#include <array>
#include <ostream>
#include <span>

#include "report/model/difference.h"
#include "report/model/flat_map.h"
#include "report/model/report.h"

namespace seep {

// The report needs the live and the allocated view too, as far as the profile has them.
void WritePprof(const Report& report, std::ostream& out);

void WritePprof(const Difference& difference, std::ostream& out);

struct PprofSample {
  const Stack* stack = nullptr;
  std::string_view thread;
  Kind kind = Kind::kMalloc;
  bool is_leak = false;
  // The blocks and the bytes that were allocated, and then those that are live.
  std::array<int64_t, 4> values{};
};

// Returns the samples that WritePprof() would write.
std::vector<PprofSample> SamplesOf(const Report& report);

// Joins the samples that have the same stack and labels.
class PprofSum {
 public:
  void Add(const PprofSample& sample);
  std::vector<PprofSample>& samples() { return samples_; }

 private:
  std::vector<PprofSample> samples_;
  FlatMap<const Stack*, std::vector<size_t>> places_;
};

// Writes a heap profile. `source` names the program.
void WriteHeapProfile(std::span<const PprofSample> samples, const Profile& source,
                      double unix_seconds, std::ostream& out);

}  // namespace seep
