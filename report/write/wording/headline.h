// The sentences with which every format opens.
#pragma once

#include <string>

#include "report/model/report.h"

namespace seep {

// Returns the program's name. A JVM is named by its main class or jar.
std::string ProgramName(const Process& process);
std::string ProcessName(const Process& process);  // "orders.jar (pid 4121)"

// Returns sentences such as "orders.jar (pid 4121) ran 42 min and was killed (SIGKILL). Resident
// memory grew from ...".
std::string Headline(const Report& report);

// Returns a text such as "1 leak" or "No leak found in 42 min: ...".
std::string ConclusionText(const Report& report);

// Returns where the memory of a healthy process is, and what to do next. It is empty for any other
// process.
std::string ClearedText(const Verdict& verdict);

// Returns how many suspects the filters hide, or an empty string if they hide none.
std::string FilteredText(const Verdict& verdict);

// Returns the replica's verdict in a word or two.
std::string ReplicaText(const Replica& replica);

}  // namespace seep
