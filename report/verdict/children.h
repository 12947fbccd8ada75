// Keeps a verdict on one process from clearing the descendants that were not recorded.
#pragma once

#include "report/model/verdict.h"

namespace seep {

// Returns whether one of them has grown, or none has been watched.
bool MayChildrenLeak(const Profile& profile);

void WarnOfChildren(const Profile& profile, Verdict& verdict);

}  // namespace seep
