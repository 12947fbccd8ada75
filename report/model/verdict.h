// What the analysis concludes, as every writer consumes it.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "report/model/frames.h"
#include "report/model/profile.h"

namespace seep {

enum class Shape {
  // A leak.
  kGrowing,
  // Too early to tell.
  kGrewLately,
  kSlowing,
  kUneven,
  kMayBeWarmUp,
  // Not a leak.
  kStartUp,
  kLevelled,
  kStepped,
  kCyclic,
  kShrinking,
  kWarmUp,
  kReplacing,
  kGarbage,
};

constexpr bool IsUndecided(Shape shape) {
  return shape == Shape::kGrewLately || shape == Shape::kSlowing || shape == Shape::kUneven ||
         shape == Shape::kMayBeWarmUp;
}

constexpr bool GrowsInnocently(Shape shape) {
  return shape == Shape::kWarmUp || shape == Shape::kReplacing || shape == Shape::kGarbage;
}

struct Share {
  std::string name;
  double bytes = 0;
};

// A group of stacks under the name of the frame that the user can act on.
struct Site {
  std::string name;
  Stack stack;       // its heaviest
  size_t frame = 0;  // where in that stack the name comes from; its size if nowhere
  Amount amount;
  size_t stack_count = 0;
  std::vector<Share> lines;  // the positions within the named function, heaviest first
  std::vector<Share> threads;
};

struct Finding {
  Site site;  // its amount is what it held at the end of the run
  std::vector<uint32_t> series;
  size_t last_tick = 0;  // the end of the run, as opposed to shutting down
  Shape shape = Shape::kGrowing;
  bool in_steps = false;
  bool may_be_garbage = false;  // no collection has yet shown whether it is
  double since_seconds = 0;     // when growth began, if that was not at the start
  double bytes_per_second = 0;
  std::vector<double> curve;  // bytes at even times over the run
  std::string remedy;
  std::vector<std::string> notes;
};

struct ResidentMemory {
  struct Part {
    std::string key;
    std::string label;
    int64_t first = 0;
    int64_t last = 0;
  };

  int64_t first = 0;
  int64_t last = 0;
  std::vector<Part> parts;  // they add up to the whole
  // Set if that is more than is resident. The heap's part then takes all that the others leave.
  std::optional<int64_t> heap_in_use;
};

struct Verdict {
  enum class Conclusion { kLeak, kNoLeak, kUndecided, kTooShort, kBlind };

  Conclusion conclusion = Conclusion::kNoLeak;
  double seconds = 0;
  double smallest_leak = 0;       // in bytes
  std::vector<Finding> suspects;  // worst first
  std::vector<Finding> undecided;
  std::vector<Finding> steady;  // large, but not growing
  ResidentMemory memory;
  double complete_share = 1;                  // of the sampled bytes, those with a whole stack
  std::optional<double> complete_java_share;  // the same among stacks that reach Java code
  std::vector<std::string> warnings;
};

enum class ViewKind { kLeaks, kLive, kPeak, kAllocated };
inline constexpr std::array kViewKinds = {ViewKind::kLeaks, ViewKind::kLive, ViewKind::kPeak,
                                          ViewKind::kAllocated};

// One number for each stack.
struct View {
  struct Entry {
    Stack stack;
    Amount amount;
  };

  ViewKind kind = ViewKind::kLeaks;
  double seconds = 0;  // the moment shown
  Amount total;
  std::vector<Entry> stacks;  // heaviest first, as are the sites
  std::vector<Site> sites;
};

struct Report {
  const Profile& profile;
  const Verdict& verdict;
  std::map<ViewKind, View> views;
  ViewKind chosen = ViewKind::kLeaks;
};

}  // namespace seep
