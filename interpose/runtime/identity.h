// Who this process is within its run, and where its recording goes. Written at start-up and in a
// forked child, while no other thread of seep's runs; read by any thread.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>

#include "interpose/base/fixed_string.h"
#include "interpose/base/system.h"
#include "interpose/format/records.h"

namespace seep {

struct Identity {
  uint64_t run_id = 0;
  int pid = 0;
  int parent_pid = 0;
  format::Origin origin = format::Origin::kFirst;
  bool began_late = false;
  bool has_file = true;      // if not, the books are kept only for a borrower: see session.h
  bool is_attached = false;  // `output` is then only where the tool copies to
  uint64_t start_nanos = 0;
  uint64_t start_unix_nanos = 0;

  // Copies, since a server may overwrite its arguments and environment to set its title.
  FixedString<128> program;
  FixedString<128> previous_program;  // what the first process was before it called exec
  FixedString<4096> command_line;
  Path folder;
  Path output;
  FixedString<512> cgroup_root;
  uint64_t max_file_bytes = 0;  // 0 for the default
  bool scans_at_end = false;
  bool scans_unasked = true;
  bool forces_collections = false;

  uint64_t Age() const { return MonotonicNanos() - start_nanos; }
  // A time as the recording has it.
  uint64_t MicrosAt(uint64_t nanos) const {
    return (std::max(nanos, start_nanos) - start_nanos) / kMicrosecond;
  }

  // `shared` is the name for when another process has the plain one.
  void OutputPath(std::string_view for_program, bool shared, Path& path) const;
};

extern constinit Identity identity;

// Appends the pattern to `path`, with %p and %n filled in.
void ExpandPath(std::string_view pattern, std::string_view program, bool shared, Path& path);

// With `tell_descendants`, also sets the variable by which they know their run. That is safe only
// before the host has threads.
void LearnIdentity(std::span<char*> arguments, bool tell_descendants);
// For a recording that begins in the middle of the process's life, as a run of its own.
void LearnLateIdentity(std::span<char*> arguments, std::string_view output, bool is_attached);
void RenewIdentityAfterFork();

}  // namespace seep
