// The words that all formats share about a scan for references.
#pragma once

#include <string>
#include <vector>

#include "report/model/verdict.h"
#include "report/write/wording/ledger_wording.h"

namespace seep {

// The label of the detail that names a site's holders.
inline constexpr std::string_view kHeldBy = "held by";

std::string_view ReferrerKey(Referrer referrer);

// Returns what the site held at the scan.
double ScannedBytes(const Site& site);

// Returns the share of the site's scanned bytes that is lost. The site must have references.
double LostShare(const Site& site);

// Returns what holds most of the site, root first, or nothing if that is not known.
std::vector<std::string> HolderPath(const Site& site);

// Returns the share that is lost and what holds the rest, or nothing if there was no scan.
std::vector<Detail> ReferenceDetails(const Site& site);

// Returns the same in one line, such as "97% lost; held by a thread's stack (3%)".
std::string ReferenceText(const Site& site);

// Returns when the last scan was made, and how far it can be trusted.
std::vector<std::string> ScanLines(const Profile& profile);

// Returns whether an inspection found most of the site lost, and the scan does not know better.
bool IsLostByInspection(const Site& site);

}  // namespace seep
