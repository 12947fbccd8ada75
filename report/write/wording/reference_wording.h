// The words that all formats share about a scan for references.
#pragma once

#include <string>
#include <vector>

#include "report/model/verdict.h"
#include "report/write/wording/ledger_wording.h"

namespace seep {

std::string_view ReferrerKey(Referrer referrer);

// Returns what the site held at the scan.
double ScannedBytes(const Site& site);

// Of the site's bytes at the scan, those that nothing points to. It must have references.
double LostShare(const Site& site);

// What holds most of it, root first. Empty if that is not known.
std::vector<std::string> HolderPath(const Site& site);

// The share that is lost, and what holds the rest. Empty without a scan, as is the next.
std::vector<Detail> ReferenceDetails(const Site& site);

// "97% lost; held by a thread's stack 3%"
std::string ReferenceText(const Site& site);

// When it was, and how far to trust it.
std::vector<std::string> ScanLines(const Profile& profile);

}  // namespace seep
