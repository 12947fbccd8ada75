// All that a writer may show of one process, or of several together.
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

// One number for each stack.
struct View {
  // Entries may have equal stacks. Those of one series have the same pointer in every view.
  struct Entry {
    const Stack* stack = nullptr;
    std::string_view thread;
    Kind kind = Kind::kMalloc;
    bool is_leak = false;
    Amount amount;
  };

  ViewKind kind = ViewKind::kLeaks;
  std::string title;   // "Live at the end"
  double seconds = 0;  // the moment shown
  Amount total;
  std::vector<Entry> stacks;
  std::vector<Site> sites;       // heaviest first
  Event event = Event::kMemory;  // if it is timed, the bytes are nanoseconds
  double process_nanos = 0;      // the CPU time that the samples should add up to; 0 if unknown
};

// One of several processes.
struct Replica {
  const Profile* profile = nullptr;
  Verdict verdict;
};

struct Report {
  const Profile& profile;  // of several, the first
  Verdict verdict;
  std::map<ViewKind, View> views;
  ViewKind chosen = ViewKind::kLeaks;
  History history;                // only for the formats that need it
  std::vector<Replica> replicas;  // empty for one process

  bool depends_on_options = false;  // so the file's name alone would not give it again
  std::vector<View> event_views;    // what the events other than memory add to the verdict
  bool shows_memory = true;

  const View& view() const { return views.at(chosen); }
  // It has one moment, and so no verdict.
  bool IsSnapshot() const { return profile.snapshot_reason.has_value(); }
};

}  // namespace seep
