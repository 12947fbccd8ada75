// The result of `seep diff`: what changed between two points in time, of one process or of two.
#pragma once

#include <cmath>
#include <string>
#include <vector>

#include "report/model/verdict.h"

namespace seep {

// The change of one stack, of one site, or of everything.
struct Change {
  std::string site;
  const Frame* site_frame = nullptr;  // null for the JVM's own memory
  Kind kind = Kind::kMalloc;
  const Stack* stack = nullptr;  // for a site, the one that changed most
  Amount before;
  Amount after;
  double variance = 0;  // of bytes()

  void Add(const Change& part) {
    before += part.before;
    after += part.after;
    variance += part.variance;
  }

  Unit unit() const {
    return EventOfKind(kind) != nullptr ? EventOfKind(kind)->unit : Unit::kBytes;
  }
  // For another event than memory, these two are in its unit, and count its samples.
  double bytes() const { return after.value - before.value; }
  double blocks() const { return after.count - before.count; }
  // Returns half the width of the 95% confidence interval.
  double Error() const { return Amount{0, 0, variance}.Error(); }
  bool IsWithinError() const { return std::abs(bytes()) <= Error(); }
};

struct Difference {
  struct Side {
    const Profile& profile;
    double seconds;
    Ledger memory;
  };

  Side before;
  Side after;
  Change total;
  std::vector<Change> sites;   // those that changed, largest growth first
  std::vector<Change> stacks;  // all of them, changed or not
  std::vector<Warning> warnings;
  std::string filter;  // a sentence on --focus and --ignore
  Event event = Event::kMemory;
};

}  // namespace seep
