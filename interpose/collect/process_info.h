// Who this process is within its run. A run is a first process and all its descendants.
//
// It is written as a recording begins and in a forked child, before the first tick. After that any
// thread may read it.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <span>

#include "interpose/base/clock.h"
#include "interpose/base/fixed_string.h"
#include "interpose/base/system.h"
#include "interpose/collect/allocator_info.h"
#include "interpose/format/records.h"

namespace seep {

struct ProcessInfo {
  // Joins the run that the environment names, or else begins one. With `tell_descendants`, a first
  // process sets the variable that names its run, which is safe only before the host has threads.
  void LearnAtLaunch(std::span<char*> arguments, bool tell_descendants);
  // Begins a run in the middle of the process's life.
  void LearnLate(std::span<char*> arguments);
  void RestartAfterFork();

  bool IsFirst() const { return origin == format::Origin::kFirst; }

  // Cuts the title before the first word that repeats a hidden argument.
  std::string_view WithoutArguments(std::string_view title) const;

  // Returns the nanoseconds since the recording began.
  uint64_t Age() const { return clock::Now() - start_nanos; }
  // Turns a reading of the clock into a time as the recording has it.
  uint64_t MicrosAt(uint64_t nanos) const {
    return (std::max(nanos, start_nanos) - start_nanos) / kMicrosecond;
  }

  // Appends the pattern to `path`, with %p and %n filled in. With `make_unique`, a pattern without
  // %p gets the pid too.
  void ExpandPath(std::string_view pattern, std::string_view for_program, bool make_unique,
                  Path& path) const;

  uint64_t run_id = 0;
  int pid = 0;  // 0 until the rest is known
  int parent_pid = 0;
  int tool_pid = 0;  // of `seep run`, if that has started the run
  format::Origin origin = format::Origin::kFirst;
  bool began_late = false;
  bool had_threads_at_fork = false;  // in this process's parent, or an earlier ancestor
  bool is_fork = false;              // also if the recording began after the fork
  uint64_t parent_age_at_fork = 0;
  uint32_t inherited_series = 0;
  uint64_t start_nanos = 0;
  uint64_t start_unix_nanos = 0;
  std::atomic<uint64_t> forks{0};

  AllocatorInfo allocator;
  std::span<const char* const> entry_points;  // the names of the hooked functions, by number

  // These are copies, since a server may overwrite its arguments and environment to set its title.
  FixedString<128> program;
  FixedString<128> previous_program;  // what the first process was before it called exec
  FixedString<4096> command_line;     // without what may be secret
  Path folder;                        // where the run began
  // The hash of each hidden argument's first word. No file gets these.
  std::array<uint32_t, 64> hidden_arguments{};
};

}  // namespace seep
