// The words that all formats share about one finding.
#pragma once

#include <string>
#include <vector>

#include "report/model/report.h"
#include "report/write/wording/ledger_wording.h"

namespace seep {

// "worker-1 60%, worker-2 40%"
std::string SharesText(const std::vector<Share>& shares, double whole, size_t most = 3);

// "3,180 blocks", "70 streams"; empty for a part of the ledger, or if it is not known.
std::string CountText(const Site& site);
std::string CountText(const Finding& finding);

// "+1.1 GiB/h in steps from 12 min on"
std::string GrowthText(const Finding& finding, const Verdict& verdict);

// A leak that has no remedy of its own gets that of its kind.
std::string RemedyText(const Finding& finding);

// "in 3 of 4 replicas"; empty for one process.
std::string SpreadText(const Finding& finding, const Report& report);

// Its callers, callees, lines, threads, ranges and replicas.
std::vector<Detail> FindingDetails(const Finding& finding);

}  // namespace seep
