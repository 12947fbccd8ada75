// The sentences that say why a finding is what it is, in terms that a reader can check.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "report/model/verdict.h"

namespace seep {

// Its evidence, strongest first: "lost", "unclosed", "outlives" and "growth".
std::vector<std::string_view> EvidenceKeys(const Evidence& evidence);

// What was observed, and for growth alone how to tell a leak from a cache. May be empty.
std::vector<std::string> ReasonSentences(const Finding& finding, const Verdict& verdict);

// Its form or its cause, as a key and in a few words.
std::string ShapeKey(const Finding& finding);
std::string_view ShapeText(const Finding& finding);

}  // namespace seep
