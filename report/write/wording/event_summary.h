// Adds up the view of an event by function, thread and class, as the text and the JSON show it.
#pragma once

#include <optional>
#include <vector>

#include "report/model/report.h"

namespace seep {

// The values are in the event's unit, and each list has the largest first.
struct EventSummary {
  struct Function {
    const Frame* frame = nullptr;  // the line with the largest own value, if it has any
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
