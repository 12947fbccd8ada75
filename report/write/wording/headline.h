// The sentences with which every format opens.
#pragma once

#include <string>

#include "report/model/report.h"

namespace seep {

// A JVM is known by what it runs.
std::string ProgramName(const Process& process);
std::string ProcessName(const Process& process);  // "orders.jar (pid 4121)"

// "jeprof.7.heap, a jemalloc dump of server (pid 4121)". Only for other profilers' files.
std::string DescribeFile(const Profile& profile);

// "orders.jar (pid 4121) ran 42 min and was killed (SIGKILL). Resident memory grew from ..."
std::string Headline(const Report& report);

// "1 leak", "No leak found in 42 min: ..."
std::string ConclusionText(const Report& report);

// Where the memory of a healthy process is, and what to do next. Empty for any other.
std::string ClearedText(const Verdict& verdict);

// Empty unless filters have taken leaks away.
std::string FilteredText(const Verdict& verdict);

// Its verdict in a word or two.
std::string ReplicaText(const Replica& replica);

}  // namespace seep
