// Every stack's memory over time, at a number of moments that a page can hold.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "report/model/verdict.h"

namespace seep {

struct History {
  struct TimePoint {
    double seconds = 0;
    double resident = 0;     // 0 if it is not known
    double collections = 0;  // this and the next count from the start of the run
    double full_collections = 0;
  };

  // Holds from its moment until the next point.
  struct Point {
    uint32_t time_index = 0;
    double value = 0;
    double count = 0;
  };

  struct Track {
    const Stack* stack = nullptr;
    std::string_view thread;
    uint32_t site = 0;
    Amount leaked;  // its entry in the view of leaks
    Amount allocated;
    double variance_per_unit = 0;
    bool never_frees = false;  // so the samples of an earlier moment cancel in a later one
    std::vector<Point> points;
  };

  struct Site {
    std::string name;
    std::string key;  // as a finding's site has it
    Kind kind = Kind::kMalloc;
    const Frame* frame = nullptr;  // the one that names it
    Decision decision = Decision::kHarmless;
  };

  std::vector<TimePoint> times;
  size_t peak = 0;
  size_t end = 0;  // of the run, as opposed to shutting down
  std::vector<Site> sites;
  std::vector<Track> tracks;
};

}  // namespace seep
