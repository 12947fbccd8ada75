// The words that all formats share about a difference.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "report/model/difference.h"
#include "report/write/wording/ledger_wording.h"

namespace seep {

// Returns a sentence such as "From server (pid 4121) after 10 min to after 40 min."
std::string Headline(const Difference& difference);

// Returns a sentence such as "+812 MiB ±24 MiB in all: 3 sites grew and 1 shrank."
std::string ConclusionText(const Difference& difference);

std::string ChangeText(const Change& change);       // "+812 MiB ±24 MiB"
std::string CountChangeText(const Change& change);  // "+3,180 blocks"
std::string BeforeAfterText(const Change& change);  // "1.0 MiB > 813 MiB", "new", "vanished"
std::string_view StatusKey(const Change& change);

// Returns no rows unless both sides have a ledger of the same sort.
std::vector<LedgerRow> LedgerRows(const Difference& difference);
bool HasLedgers(const Difference& difference);

}  // namespace seep
