// Makes another process load a library and call one function of it, by ptrace.
#pragma once

#include <chrono>
#include <string>

#include "report/process/target/target.h"

namespace seep {

struct Injection {
  enum class Kind {
    kLoad,
    // The library is there already, and the function is called until it no longer returns
    // EINPROGRESS, or for a tenth of a second. It never runs on a new thread.
    kNudge,
    // The same, but not if that would lengthen a wait of the thread, since nobody has asked for it.
    kGentleNudge,
  };
  std::string library;  // as the target passes it to dlopen
  std::string symbol;   // of an `int f(const char* options)`
  std::string options;
  Kind kind = Kind::kLoad;
};

struct InjectionResult {
  int returned = 0;
  std::chrono::nanoseconds longest_pause{};  // of the one thread that is stopped at a time
};

// Throws Error if it cannot do so, and leaves the target as it was. Stopping this process, as with
// Ctrl-Z, does not hold the target up.
InjectionResult Inject(const Target& target, const Injection& injection);

}  // namespace seep
