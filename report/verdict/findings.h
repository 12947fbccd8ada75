// The steps that all kinds of finding share, and the decision.
#pragma once

#include "report/model/verdict.h"
#include "report/timeline/curve.h"
#include "report/verdict/growth.h"

namespace seep {

// A finding without its site.
Finding DescribeGrowth(const Timeline& timeline, const Curve& curve, const Growth& growth);

// From its form, its evidence and its explanation. Nothing else decides.
Decision Decide(const Finding& finding);

// Decides on it, and puts it into the list for that.
void AddFinding(Finding finding, Verdict& verdict);

// Worst is what grew most, and only what is resident costs memory. What was lost only once
// comes last.
void RankSuspects(Verdict& verdict);

// From its findings and doubts.
void Conclude(Verdict& verdict);

}  // namespace seep
