// Prints the one verdict with which `seep run`, `attach` and `detach` end.
#pragma once

#include <functional>
#include <ostream>

#include "report/commands/leak_gate.h"
#include "report/model/profile.h"

namespace seep {

// Takes the whole profile of the leading process, with names, and adds the other recordings of its
// run. `complete` is called for each of those, as by CombinedReport. The files' headers get a note
// of their verdicts. Throws Error.
void PrintRunVerdict(Profile leader, const Criteria& criteria,
                     const std::function<std::optional<Profile>(Profile)>& complete, LeakGate& gate,
                     std::ostream& out);

}  // namespace seep
