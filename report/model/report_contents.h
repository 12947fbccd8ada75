// What a report must hold besides the verdict. A format asks for it, and the analysis provides it.
#pragma once

#include <set>

#include "report/model/report.h"
#include "report/model/verdict.h"

namespace seep {

// Naming every site takes longer than all else, and only some formats show them.
enum class Sites { kWithout, kWith };

// What a format needs besides the verdict.
struct ReportContents {
  ViewKind chosen = ViewKind::kLeaks;
  std::set<ViewKind> views;
  Sites sites = Sites::kWithout;
  std::vector<Kind> kinds;
  size_t history_points = 0;
  bool has_event_views = true;
  std::optional<EventSet> events;  // if not all that were recorded
  std::optional<Event> event;      // shown in place of memory, by a format that has room for one
};

}  // namespace seep
