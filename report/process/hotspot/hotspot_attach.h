// Has a JVM load the agent, or collect its garbage, through HotSpot's attach protocol, which needs
// neither ptrace nor root.
#pragma once

#include <optional>
#include <string>
#include <variant>

#include "report/process/target/target.h"

namespace seep {

// Why the JVM did not do as it was asked.
struct Refusal {
  std::string reason;
};

// Returns what Agent_OnAttach returned. `agent` is the path that the JVM passes to dlopen. After a
// refusal, the JVM is as it was.
std::variant<int, Refusal> LoadAgent(const Target& jvm, const std::string& agent,
                                     const std::string& options);

// Does what `jcmd PID GC.run` does, and returns once the collection has ended. One that takes more
// than 15 s goes on, but counts as refused.
std::optional<Refusal> RequestCollection(const Target& jvm);

}  // namespace seep
