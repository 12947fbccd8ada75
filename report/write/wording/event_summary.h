// A view of CPU time or of waiting, added up in the ways that the text and JSON show.
#pragma once

#include <optional>
#include <vector>

#include "report/model/report.h"

namespace seep {

// Its lists have the most time first, in nanoseconds.
struct EventSummary {
  struct Function {
    const Frame* frame = nullptr;  // its line with the most time of its own, if it has any
    double own = 0;
    double in_all = 0;  // with what it calls
  };

  std::vector<Function> functions;
  std::vector<Share> threads;
  std::vector<Share> classes;
  std::vector<Share> gaps;                    // the incomplete stacks, by what they lack
  double complete_share = 1;                  // seep's own time has no stack, and does not count
  std::optional<double> complete_java_share;  // among the stacks that reach Java code
};

EventSummary SummarizeEvent(const View& view);

}  // namespace seep
