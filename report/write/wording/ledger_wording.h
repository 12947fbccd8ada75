// The words that all formats share about the ledger, and about mappings and threads.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "report/model/verdict.h"

namespace seep {

std::string_view PartKey(Breakdown::Part part);
std::string_view PartLabel(const Ledger& ledger, size_t part);

struct LedgerRow {
  std::string label;
  std::string at_end;
  std::string change;
  std::vector<double> curve;  // bytes at even times over the run; empty for a small part
  double bytes = 0;           // at the end
};

// Returns a row for each part that ever held anything.
std::vector<LedgerRow> LedgerRows(const Ledger& ledger);

// Returns sentences on swap, huge pages, and what the rows leave unsaid.
std::vector<std::string> LedgerNotes(const Ledger& ledger);

// Returns sentences such as "The cgroup uses 1.4 GiB of its 2.0 GiB memory limit. At this rate
// ...", or an empty string if there is no limit.
std::string LimitText(const Profile& profile, const Ledger& ledger);

// A labelled line below a finding.
struct Detail {
  std::string_view label;  // empty if it goes on from the line before
  std::string text;
};

// Returns what is resident, which files are mapped, and which addresses.
std::vector<Detail> RangeDetails(const Finding& finding);

}  // namespace seep
