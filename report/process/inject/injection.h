// Makes another process load a library and call one function of it, by ptrace.
#pragma once

#include <chrono>
#include <string>

#include "report/process/target/target.h"

namespace seep {

struct Injection {
  std::string library;  // as the target passes it to dlopen
  std::string symbol;   // of an `int f(const char* options)`
  std::string options;
};

struct InjectionResult {
  int returned = 0;
  std::chrono::nanoseconds longest_pause{};  // of the one thread that is stopped at a time
};

// Throws Error if it cannot do so, and leaves the target as it was.
InjectionResult Inject(const Target& target, const Injection& injection);

}  // namespace seep
