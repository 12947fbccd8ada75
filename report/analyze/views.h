#pragma once

#include "report/analyze/subject.h"
#include "report/model/report.h"

namespace seep {

size_t PeakTick(const Subject& subject, const Members& members);

// `wanted`, unless that is empty. Files and threads are then left out unless one is a suspect: they
// are mostly not resident, and would dwarf the rest.
std::vector<Kind> KindsToShow(const Verdict& verdict, const std::vector<Kind>& wanted);

// Naming every site takes longer than all else, and only some formats show them.
enum class Sites { kWithout, kWith };

View BuildView(const Subject& subject, const Verdict& verdict, ViewKind kind,
               const std::vector<Kind>& kinds, Sites sites);

Kind KindOf(Event event);

// All that an event other than memory has counted.
View BuildEventView(const Subject& subject, const Verdict& verdict, Event event, Sites sites);

}  // namespace seep
