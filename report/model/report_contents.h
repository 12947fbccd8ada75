// What a report must hold besides the verdict. A format asks for it, and the analysis provides it.
#pragma once

#include <set>

#include "report/model/report.h"
#include "report/model/verdict.h"

namespace seep {

// Whether a view is to list its sites. Naming every site takes longer than all else, and only some
// formats show them.
enum class Sites { kWithout, kWith };

struct ReportContents {
  ViewKind chosen = ViewKind::kLeaks;
  std::set<ViewKind> views;
  Sites sites = Sites::kWithout;
  std::vector<Kind> kinds;
  // The most points that the history may have, or 0 for no history.
  size_t history_points = 0;
  // The page's history stops where the verdict does, and its findings have their strata.
  bool is_for_page = false;
  bool has_event_views = true;
  std::optional<EventSet> events;  // unset for all that were recorded
  // The event to show in place of memory, in a format that has room for only one.
  std::optional<Event> event;
};

}  // namespace seep
