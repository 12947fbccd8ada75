// The steps that all kinds of finding share, from describing their growth to the decision and the
// conclusion.
#pragma once

#include "report/model/verdict.h"
#include "report/timeline/curve.h"
#include "report/verdict/growth.h"

namespace seep {

// Returns a finding that has its growth and its curve, but no site yet.
Finding DescribeGrowth(const Timeline& timeline, const Curve& curve, const Growth& growth);

// Decides on a finding from its trend, its evidence and its explanation. No other code decides.
Decision Decide(const Finding& finding);

// Decides on the finding, and adds it to the verdict's list for that decision.
void AddFinding(Finding finding, Verdict& verdict);

// Sorts the suspects by how much resident memory they gained. What was lost only once comes last.
void RankSuspects(Verdict& verdict);

// Sets the verdict's conclusion from its findings and doubts.
void Conclude(Verdict& verdict);

}  // namespace seep
