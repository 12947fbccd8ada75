// The words that all formats share about one finding.
#pragma once

#include <string>
#include <vector>

#include "report/model/report.h"
#include "report/write/wording/ledger_wording.h"

namespace seep {

// Returns a text such as "worker-1 60%, worker-2 40%".
std::string SharesText(const std::vector<Share>& shares, double whole, size_t most = 3);

// These return a text such as "3,180 blocks" or "70 streams". It is empty for a part of the ledger,
// or if the count is not known.
std::string CountText(const Site& site);
std::string CountText(const Finding& finding);

// Returns a text such as "+1.1 GiB/h in steps from 12 min on".
std::string GrowthText(const Finding& finding, const Verdict& verdict);

// Returns the finding's remedy. A suspect that has none gets that of its kind.
std::string RemedyText(const Finding& finding);

// Returns a text such as "in 3 of 4 replicas", or an empty one for a single process.
std::string SpreadText(const Finding& finding, const Report& report);

// Returns the finding's callers, callees, lines, threads, ranges and replicas.
std::vector<Detail> FindingDetails(const Finding& finding);

// Returns the file's path, with a caution if its lines may have moved.
std::string SourceTitle(const SourceExcerpt& source);

}  // namespace seep
