// The verdict: the findings that the analysis makes, and its conclusion. Every writer consumes it.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "report/model/frames.h"
#include "report/model/inspection.h"
#include "report/model/ledger.h"
#include "report/model/profile.h"

namespace seep {

// What sort of memory a series or a finding is about.
enum class Kind {
  kMalloc,
  kMapping,
  kFile,
  kThread,
  kMetaspace,
  kJavaObject,
  kPool,
  kMemoryFile,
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
                                               Kind::kThread, Kind::kMetaspace, Kind::kJavaObject,
                                               Kind::kPool,   Kind::kMemoryFile};

// Returns whether the kind consists of blocks. The other kinds are ranges of addresses or files,
// which need not be resident.
constexpr bool IsMadeOfBlocks(Kind kind) {
  return kind == Kind::kMalloc || kind == Kind::kJavaObject || kind == Kind::kPool;
}

// The shape of a curve over the run.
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

// A harmless cause that fits a finding, and whether it is proven.
struct Explanation {
  Cause cause = Cause::kNone;
  bool is_certain = false;
  std::string sentence;
};

// Counts of a JVM's garbage collections.
struct Collections {
  double all = 0;
  double full = 0;
};

// The observations that speak for a leak.
struct Evidence {
  struct Lifetimes {
    double horizon = 0;      // in seconds
    double freed_share = 0;  // of the blocks, within the horizon
  };

  bool has_growth = false;
  bool is_lost = false;
  bool is_unclosed = false;
  // The lifetimes of the site's other blocks, if the leaked ones outlive them.
  std::optional<Lifetimes> outlived;

  double freed_bytes = 0;
  double doubtfully_lost_bytes = 0;
  double abandoned_bytes = 0;  // in a pool's blocks whose Java owners have been collected
  // The collections that the memory has survived, if a collection could free it.
  std::optional<Collections> collections;

  bool ShowsLeak() const { return is_lost || is_unclosed || outlived; }
};

// What the verdict calls a finding, from the worst to the best.
enum class Decision {
  kLeak,
  kGrowing,  // a leak, or a cache that is not full yet
  kUndecided,
  kHarmless,
};
constexpr bool IsSuspect(Decision decision) { return decision <= Decision::kGrowing; }

// A named part of a total, in the total's unit.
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

// A referrer that points to a part of a site's blocks.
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
  Stack stack;  // the heaviest of its stacks
  // The position in `stack` of the frame that names the site, or the stack's size if none does.
  size_t frame = 0;
  Amount amount;
  size_t stack_count = 0;
  std::vector<Share> lines;  // the positions within the named function, heaviest first
  std::vector<Share> threads;
  std::vector<Share> classes;         // of Java objects
  std::vector<Reference> references;  // of the blocks that were live at the scan
  std::optional<Holder> holder;       // of most of its blocks, by an inspection

  // Returns the frame that names the site, or null if none does.
  const Frame* NamingFrame() const { return frame < stack.size() ? stack[frame] : nullptr; }

  // Returns a key that tells the site from others, whatever lines and addresses a build has.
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

// A site's live bytes over time, in layers by when they were allocated. A leak's layers never
// shrink, and a full cache's older layers give way to newer ones.
struct Strata {
  struct Layer {
    double from_seconds = 0;  // its blocks were allocated between these two times
    double to_seconds = 0;
    std::vector<double> bytes;  // one for each of `seconds`
  };

  std::vector<double> seconds;
  std::vector<Layer> layers;  // oldest first; empty if the recording has no ages for the site
};

// The lines of a source file around the one that names a site.
struct SourceExcerpt {
  std::string path;  // of the file that was read
  int first_line = 0;
  int site_line = 0;
  std::vector<std::string> lines;
  bool is_newer = false;  // whether the file was modified after the recording began
};

// A site or a part of the ledger, with what the verdict has found out about it.
struct Finding {
  // A count of things that a person knows, such as streams, where those are not the site's blocks.
  struct Count {
    double number = 0;
    std::string unit;
  };

  // The site's amount is what has leaked or been gained. If the finding is harmless, it is all that
  // the site holds.
  Site site;
  Amount held;                   // at the end of the run
  std::vector<uint32_t> series;  // empty if it is about a part of the ledger
  std::vector<Amount> amounts;   // each series' share of the site's amount
  std::optional<Count> count;
  size_t last_tick = 0;  // the end of the run, before any shutting down

  Trend trend = Trend::kLevel;
  Evidence evidence;
  Explanation explanation;
  Decision decision = Decision::kHarmless;
  double resolution = 0;  // less growth than this would not have shown

  bool in_steps = false;
  double since_seconds = 0;  // when growth began, if that was not at the start
  double bytes_per_second = 0;
  std::vector<double> curve;  // bytes at even times over the run
  Strata strata;              // only for the page; of several processes, the heaviest one's
  std::optional<SourceExcerpt> source;  // only if the user has asked for it
  std::string remedy;
  std::vector<std::string> notes;

  // The fields from here to `ranges` are set only for ranges of addresses, and only if there was a
  // census.
  std::optional<Usage> usage;
  double calls = 0;  // all the calls that ever mapped any of it
  // How fast the process gains mappings, if this site's own grow in number.
  double areas_per_second = 0;
  std::vector<MappedFile> files;  // the largest few
  size_t file_count = 0;
  std::vector<Census::Range> ranges;  // of memory that has no stack

  // In a report on several processes, these are the files of those that have the finding. If they
  // are of one run, their titles and pids are there too.
  std::vector<Share> replicas;
  std::vector<Share> processes;
  std::string suppression;  // the pattern that silences it
};

// The number of points in the curve of a finding or of a part of the ledger.
inline constexpr size_t kCurvePoints = 64;

// The line that the largest holding of an inspection's group most likely came from, since blocks
// just like its own came from there while seep watched.
struct LikelySite {
  size_t group = 0;
  std::string site;
  double newer_bytes = 0;  // what the site has added to the holding meanwhile
};

struct Verdict {
  enum class Conclusion { kLeak, kNoLeak, kUndecided, kTooShort, kBlind };
  static constexpr size_t kMostSteady = 8;

  Conclusion conclusion = Conclusion::kNoLeak;
  // Whether something keeps the process from being cleared, whatever the findings are.
  bool is_in_doubt = false;
  Clock clock;
  EventSet events = format::kDefaultEvents;  // those that were recorded
  bool knows_frees = true;                   // other tools' dumps say only what is live
  double seconds = 0;
  double smallest_leak = 0;       // in bytes
  std::vector<Finding> suspects;  // worst first
  std::vector<Finding> undecided;
  std::vector<Finding> steady;  // large, but not growing
  std::vector<Finding> suppressed;
  std::string filter;         // a sentence on --focus and --ignore
  size_t filtered_leaks = 0;  // the suspects that those filters hide
  Ledger memory;
  // These two are for a recording that began late: what was resident by then, and where some of it
  // came from.
  double older_bytes = 0;
  std::vector<LikelySite> likely_sites;
  double complete_share = 1;                  // of the sampled bytes, those with a whole stack
  std::optional<double> complete_java_share;  // the same among stacks that reach Java code
  std::vector<Warning> warnings;

  size_t Count(Decision decision) const {
    return std::ranges::count(suspects, decision, &Finding::decision);
  }
  // Returns the lists of findings, without the suppressed ones.
  auto Shown() { return std::array{&suspects, &undecided, &steady}; }
  auto Shown() const { return std::array{&suspects, &undecided, &steady}; }
};

}  // namespace seep
