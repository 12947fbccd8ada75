// One process, judged as the user asked.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "report/analyze/selection.h"
#include "report/analyze/subject.h"
#include "report/analyze/views.h"
#include "report/model/report.h"

namespace seep {

struct Criteria {
  std::vector<std::string> own_prefixes;
  Filters filters;
  std::vector<Suppression> suppressions;
};

// What a format needs besides the verdict.
struct Contents {
  ViewKind chosen = ViewKind::kLeaks;
  std::set<ViewKind> views;
  Sites sites = Sites::kWithout;
  std::vector<Kind> kinds;
  size_t history_points = 0;
  bool has_event_views = true;
  std::optional<EventSet> events;  // if not all that were recorded
  std::optional<Event> timed;      // shown in place of memory, by a format that has room for one
};

// Its reports point into it.
class Study {
 public:
  // The profile's frames must have their names.
  Study(Profile profile, const Criteria& criteria);

  const Profile& profile() const { return profile_; }
  const Verdict& verdict() const { return verdict_; }
  // Whether the filters have left no stack.
  bool HidesAll() const;
  Report MakeReport(const Contents& contents = {}) const;

 private:
  Report MakeTimeReport(Event event, size_t history_points) const;

  Profile profile_;
  Subject subject_;
  Verdict verdict_;
};

}  // namespace seep
