// Runs a command as if seep were not there. It gets the same streams, signal mask and signal
// dispositions.
#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "report/model/profile.h"

namespace seep {

struct ChildResult {
  int pid = 0;
  int exec_error = 0;  // an errno; if it is set, the command never ran
  Termination termination;
};

// Runs the command and waits for it. `prepare` runs in the child, before exec. Signals sent to seep
// are passed on to the child. `before_ending`, if any, is called before the first SIGINT or SIGTERM
// is passed on. `meanwhile`, if any, is called a few times a second.
ChildResult RunChild(const std::filesystem::path& program, std::vector<std::string> arguments,
                     const std::function<void()>& prepare,
                     std::function<void(int pid)> before_ending = {},
                     const std::function<void(int pid)>& meanwhile = {});

}  // namespace seep
