// The live amount of every stack over time, thinned to as many points as the page or `seep top` can
// hold.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "report/model/verdict.h"

namespace seep {

struct History {
  struct TimePoint {
    double seconds = 0;
    double resident = 0;  // 0 if it is not known
    // These two count from the start of the run.
    double collections = 0;
    double full_collections = 0;
  };

  // A point holds from its time until the next point. Its value is in the unit of the report's
  // event.
  struct Point {
    uint32_t time_index = 0;
    double value = 0;
    double count = 0;
  };

  // The history of one series.
  struct Track {
    const Stack* stack = nullptr;
    std::string_view thread;
    uint32_t site = 0;
    Amount leaked;  // what the view of leaks has for it
    Amount allocated;
    double variance_per_unit = 0;
    // Whether it never frees. The samples that two times share then cancel in their difference.
    bool never_frees = false;
    std::vector<Point> points;
  };

  struct Site {
    std::string name;
    std::string key;  // as Site::Key() returns it
    Kind kind = Kind::kMalloc;
    const Frame* frame = nullptr;  // the one that names it
    Decision decision = Decision::kHarmless;
  };

  std::vector<TimePoint> times;
  // These two are indices into `times`.
  size_t peak = 0;
  size_t end = 0;               // the end of the run, before any shutting down
  bool omits_shutdown = false;  // whether there were times after `end`, which are left out
  std::vector<Site> sites;
  std::vector<Track> tracks;
};

}  // namespace seep
