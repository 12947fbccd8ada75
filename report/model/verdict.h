// What the analysis concludes, as every writer consumes it.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "report/model/frames.h"
#include "report/model/ledger.h"
#include "report/model/profile.h"

namespace seep {

enum class Kind {
  kMalloc,
  kMapping,
  kFile,
  kThread,
  kMetaspace,
  kJavaObject,
  // These show only in the ledger, and in findings about a whole part of it.
  kGcTables,
  kOtherJvm,
  kJavaHeap,
  kAllocator,
  // Time, not memory.
  kCpu,
  kLock,
};
inline constexpr std::array kKindsWithSites = {Kind::kMalloc, Kind::kMapping,   Kind::kFile,
                                               Kind::kThread, Kind::kMetaspace, Kind::kJavaObject};

// As opposed to ranges of addresses, which need not be resident.
constexpr bool IsMadeOfBlocks(Kind kind) {
  return kind == Kind::kMalloc || kind == Kind::kJavaObject;
}

enum class Shape {
  // A leak.
  kGrowing,
  // Too early to tell.
  kGrewLately,
  kSlowing,
  kUneven,
  kMayBeWarmUp,
  kMayBeRetained,
  kMayBeReplacing,
  kMayBeGarbage,
  // Not a leak.
  kStartUp,
  kLevel,  // since some time before the profile begins
  kLevelled,
  kStepped,
  kCyclic,
  kShrinking,
  kWarmUp,
  kReplacing,
  kGarbage,
  kAddressSpace,
  kBounded,
  kJavaHeap,
  kRetained,
};

constexpr bool IsUndecided(Shape shape) {
  return shape == Shape::kGrewLately || shape == Shape::kSlowing || shape == Shape::kUneven ||
         shape == Shape::kMayBeWarmUp || shape == Shape::kMayBeRetained ||
         shape == Shape::kMayBeReplacing || shape == Shape::kMayBeGarbage;
}

constexpr bool GrowsInnocently(Shape shape) {
  return shape == Shape::kWarmUp || shape == Shape::kReplacing || shape == Shape::kGarbage ||
         shape == Shape::kAddressSpace;
}

struct Share {
  std::string name;
  double bytes = 0;
};

// What points to a part of a site's blocks.
struct Reference {
  Referrer referrer = Referrer::kNothing;
  std::string name;  // of a global; empty if it has none
  std::string module;
  double bytes = 0;
};

// A group of stacks under the name of the frame that the user can act on.
struct Site {
  std::string name;
  Kind kind = Kind::kMalloc;
  Stack stack;       // its heaviest
  size_t frame = 0;  // where in that stack the name comes from; its size if nowhere
  Amount amount;
  size_t stack_count = 0;
  std::vector<Share> lines;  // the positions within the named function, heaviest first
  std::vector<Share> threads;
  std::vector<Share> classes;         // of Java objects
  std::vector<Reference> references;  // of the blocks that were live at the scan

  // Tells it from other sites, whatever the lines and addresses of a build.
  std::string Key() const {
    return std::to_string(static_cast<int>(kind)) +
           (frame < stack.size() ? stack[frame]->function : name);
  }
};

struct MappedFile {
  std::string path;
  bool is_deleted = false;
  double bytes = 0;
};

struct Finding {
  Site site;                     // its amount is what it held at the end of the run
  std::vector<uint32_t> series;  // empty if it is about a part of the ledger
  size_t last_tick = 0;          // the end of the run, as opposed to shutting down
  Shape shape = Shape::kGrowing;
  bool in_steps = false;
  bool may_be_garbage = false;  // no collection has yet shown whether it is
  double since_seconds = 0;     // when growth began, if that was not at the start
  double bytes_per_second = 0;
  std::vector<double> curve;  // bytes at even times over the run
  std::string remedy;
  std::vector<std::string> notes;

  // For all but blocks from malloc, if there was a census.
  std::optional<Usage> usage;
  double calls = 0;               // that mapped any of it, or did once
  double areas_per_second = 0;    // of the whole process, if its own grow in number
  std::vector<MappedFile> files;  // the largest few
  size_t file_count = 0;
  std::vector<Census::Range> ranges;  // of memory that has no stack

  std::vector<Share> replicas;  // among several processes, the files of those that have it
  std::string suppression;      // the pattern that silences it
};

// In the curve of a finding, and of a part of the ledger.
inline constexpr size_t kCurvePoints = 64;

struct Verdict {
  enum class Conclusion { kLeak, kNoLeak, kUndecided, kTooShort, kBlind };

  Conclusion conclusion = Conclusion::kNoLeak;
  bool is_in_doubt = false;  // whatever the findings, it does not clear the process
  Clock clock;
  EventSet events = format::kDefaultEvents;  // what it rests on
  double seconds = 0;
  double smallest_leak = 0;       // in bytes
  std::vector<Finding> suspects;  // worst first
  std::vector<Finding> undecided;
  std::vector<Finding> steady;  // large, but not growing
  std::vector<Finding> suppressed;
  std::string filter;         // a sentence on --focus and --ignore
  size_t filtered_leaks = 0;  // left out by them
  Ledger memory;
  double complete_share = 1;                  // of the sampled bytes, those with a whole stack
  std::optional<double> complete_java_share;  // the same among stacks that reach Java code
  std::vector<Warning> warnings;

  auto Shown() { return std::array{&suspects, &undecided, &steady}; }
  auto Shown() const { return std::array{&suspects, &undecided, &steady}; }
};

}  // namespace seep
