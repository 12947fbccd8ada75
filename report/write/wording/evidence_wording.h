// The sentences that say why a finding is what it is, in terms that a reader can check.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "report/model/verdict.h"

namespace seep {

// Returns the keys of the evidence, strongest first: "lost", "unclosed", "outlives" and "growth".
std::vector<std::string_view> EvidenceKeys(const Evidence& evidence);

// Returns what was observed and, for growth alone, how to tell a leak from a cache. There may be no
// sentence.
std::vector<std::string> ReasonSentences(const Finding& finding, const Verdict& verdict);

// These return the finding's cause, or else its trend, as a key and in a few words.
std::string ShapeKey(const Finding& finding);
std::string_view ShapeText(const Finding& finding);

}  // namespace seep
