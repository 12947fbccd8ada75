// Heap profiles in gperftools' format, of what has been allocated since Start(). Any thread may
// call these, under a ReentryGuard.
//
// As with that library, every block counts, and a dump is written by the thread whose allocation
// made it due.
#pragma once

#include <cstdint>
#include <string_view>

namespace seep::gperftools::heap_profile {

// A dump is due after this much of each. 0 means never.
struct Intervals {
  uint64_t allocated_bytes = 0;
  uint64_t freed_bytes = 0;
  uint64_t peak_bytes = 0;
  uint64_t nanos = 0;
};

struct Request {
  std::string_view prefix;
  bool with_pid = false;
  bool is_inherited = false;  // from the environment, so other processes may have the same prefix
  bool removes_old_dumps = false;
  Intervals intervals;
};

void Start(const Request& request);
void Dump(std::string_view reason);
void AskForDump();  // safe in a signal handler
void DumpIfAsked();
// Returns the profile in a block from malloc. The text is empty if no profile is on.
char* Text();
void Stop();
bool IsOn();
// A child goes on under a prefix of its own.
void RestartInChild(bool records);

}  // namespace seep::gperftools::heap_profile
