// The report, which the analysis produces and the writers consume. It holds all that is shown of
// one process, or of several together.
#pragma once

#include <array>
#include <map>
#include <string_view>
#include <vector>

#include "report/model/history.h"
#include "report/model/verdict.h"

namespace seep {

enum class ViewKind { kLeaks, kLive, kPeak, kAllocated };
inline constexpr std::array kViewKinds = {ViewKind::kLeaks, ViewKind::kLive, ViewKind::kPeak,
                                          ViewKind::kAllocated};

// A view gives each stack one amount, such as its live bytes at the end.
struct View {
  // An entry is the amount of one series. Entries may have equal stacks. Those of one series have
  // the same pointer in every view.
  struct Entry {
    const Stack* stack = nullptr;
    std::string_view thread;
    Kind kind = Kind::kMalloc;
    bool is_leak = false;
    Amount amount;
  };

  ViewKind kind = ViewKind::kLeaks;
  std::string title;   // "Live at the end"
  double seconds = 0;  // the time that is shown
  Amount total;
  std::vector<Entry> stacks;
  std::vector<Site> sites;       // heaviest first
  Event event = Event::kMemory;  // gives the amounts their unit
  double process_nanos = 0;      // the CPU time that the samples should add up to; 0 if unknown
  // The threads of each deadlock. Each waits for its stack's lock, which the next one holds.
  std::vector<std::vector<Entry>> deadlocks;
};

// One of the processes of a run, or one of several runs, that a report adds up.
struct Replica {
  const Profile* profile = nullptr;  // of a run, that of its leading process
  Verdict verdict;      // the ledger of a run's process lacks the pages that are counted for others
  double resident = 0;  // with those pages
  double start_seconds = 0;  // in the report's time
  bool lasts = true;         // whether it is still there at the report's end

  double LeakedBytes() const {
    double bytes = 0;
    for (const Finding& suspect : verdict.suspects) bytes += suspect.site.amount.value;
    return bytes;
  }
};

struct Report {
  const Profile& profile;  // the first one, if there are several
  Verdict verdict;
  std::map<ViewKind, View> views;
  ViewKind chosen = ViewKind::kLeaks;
  History history;                // only for the formats that need it
  std::vector<Replica> replicas;  // empty for one process

  // Whether the same file without options would give another report.
  bool depends_on_options = false;
  std::vector<View> event_views;  // one for each event other than memory
  bool shows_memory = true;
  bool is_of_tree = false;    // whether the replicas are the processes of one run
  bool is_by_thread = false;  // whether pictures and collapsed stacks begin with the thread

  const View& view() const { return views.at(chosen); }
  // An inspection is of one process, and has no stacks to filter by.
  bool ShowsInspection() const {
    return profile.inspection && shows_memory && replicas.empty() && verdict.filter.empty();
  }
  bool ShowsOnlyInspection() const { return profile.IsInspection() && ShowsInspection(); }

  // Returns whether the profile describes only one time, and so has no verdict.
  bool IsSnapshot() const { return profile.snapshot_reason.has_value(); }
};

}  // namespace seep
