// What the analysis concludes, as every writer consumes it.
#pragma once

#include <algorithm>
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
  // From here on, each event that does not stay live has a kind, which KindOf() returns.
  kFirstEvent,
};

// Returns the kind of an event's series. Memory has several kinds, of which this is the main one.
constexpr Kind KindOf(Event event) {
  if (StaysLive(event)) return event == Event::kAlloc ? Kind::kJavaObject : Kind::kMalloc;
  return static_cast<Kind>(static_cast<int>(Kind::kFirstEvent) + static_cast<int>(event));
}

// Returns the row of the event that the kind stands for, or null for a kind of memory.
constexpr const EventInfo* EventOfKind(Kind kind) {
  const int number = static_cast<int>(kind) - static_cast<int>(Kind::kFirstEvent);
  return number < 0 ? nullptr : &InfoOf(static_cast<Event>(number));
}

inline constexpr std::array kKindsWithSites = {Kind::kMalloc, Kind::kMapping,   Kind::kFile,
                                               Kind::kThread, Kind::kMetaspace, Kind::kJavaObject};

// As opposed to ranges of addresses, which need not be resident.
constexpr bool IsMadeOfBlocks(Kind kind) {
  return kind == Kind::kMalloc || kind == Kind::kJavaObject;
}

// What a curve does.
enum class Trend {
  kRising,
  // These have grown too recently to be cleared, but show no trend.
  kSlowing,
  kGrewLately,
  kPaused,
  kUneven,
  // These do not grow.
  kStartUp,
  kLevel,  // since some time before the profile begins
  kLevelled,
  kStepped,
  kCyclic,
  kShrinking,
};
constexpr bool Grows(Trend trend) { return trend <= Trend::kUneven; }

// Why memory may grow, or be large, without a leak.
enum class Cause {
  kNone,
  kLoad,
  kReplacing,
  kGarbage,
  kWarmUp,
  kAddressSpace,
  kCeiling,
  kJavaHeap,
  kRetained,
};

struct Explanation {
  Cause cause = Cause::kNone;
  bool is_certain = false;
  std::string sentence;
};

struct Collections {
  double all = 0;
  double full = 0;
};

// What speaks for a leak.
struct Evidence {
  struct Lifetimes {
    double horizon = 0;      // in seconds
    double freed_share = 0;  // within it
  };

  bool has_growth = false;
  bool is_lost = false;
  bool is_unclosed = false;
  std::optional<Lifetimes> outlived;  // those of the blocks that the leaked ones outlive

  double freed_bytes = 0;
  double doubtfully_lost_bytes = 0;
  std::optional<Collections> collections;  // that it has survived, if one could free it

  bool ShowsLeak() const { return is_lost || is_unclosed || outlived; }
};

// Worst first.
enum class Decision {
  kLeak,
  kGrowing,  // a leak, or a cache that is not full yet
  kUndecided,
  kHarmless,
};
constexpr bool IsSuspect(Decision decision) { return decision <= Decision::kGrowing; }

struct Share {
  std::string name;
  double value = 0;
};

// Returns the totals that have a name, heaviest first.
template <typename Name>
std::vector<Share> SortedShares(const std::map<Name, double>& totals) {
  std::vector<Share> shares;
  for (const auto& [name, value] : totals) {
    if (!name.empty()) shares.push_back({std::string(name), value});
  }
  std::ranges::stable_sort(shares, std::greater{}, &Share::value);
  return shares;
}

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

  // Returns the frame that names the site, or null if none does.
  const Frame* NamingFrame() const { return frame < stack.size() ? stack[frame] : nullptr; }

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
  // In the things that a person would count, where those are not its blocks.
  struct Count {
    double number = 0;
    std::string unit;
  };

  Site site;  // its amount is what has leaked or been gained; if it is harmless, all that it holds
  Amount held;                   // at the end of the run
  std::vector<uint32_t> series;  // empty if it is about a part of the ledger
  std::vector<Amount> amounts;   // the share of each of those in the site's amount
  std::optional<Count> count;
  size_t last_tick = 0;  // the end of the run, as opposed to shutting down

  Trend trend = Trend::kLevel;
  Evidence evidence;
  Explanation explanation;
  Decision decision = Decision::kHarmless;
  double resolution = 0;  // less growth than this would not have shown

  bool in_steps = false;
  double since_seconds = 0;  // when growth began, if that was not at the start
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
  static constexpr size_t kMostSteady = 8;

  Conclusion conclusion = Conclusion::kNoLeak;
  bool is_in_doubt = false;  // whatever the findings, it does not clear the process
  Clock clock;
  EventSet events = format::kDefaultEvents;  // what it rests on
  bool knows_frees = true;                   // other tools' dumps say only what is live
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

  size_t Count(Decision decision) const {
    return std::ranges::count(suspects, decision, &Finding::decision);
  }
  auto Shown() { return std::array{&suspects, &undecided, &steady}; }
  auto Shown() const { return std::array{&suspects, &undecided, &steady}; }
};

}  // namespace seep
