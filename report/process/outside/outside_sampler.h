// Samples the events of perf_event_open in a process that cannot load seep, such as a static
// program. Page faults then show which lines make its memory resident.
#pragma once

#include <memory>

#include "report/model/profile.h"
#include "report/process/target/target.h"

namespace seep {

class OutsideSampler {
 public:
  // Samples on a thread of its own from now on. All the events must be counters. Throws Error.
  OutsideSampler(const Target& target, EventSet events, uint64_t frequency);
  ~OutsideSampler();

  // Ends the sampling, and returns its profile, which lacks names and a description of the process.
  Profile Finish();

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace seep
