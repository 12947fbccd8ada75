// Another process, as /proc shows it. The process controls much of that, so any of it may be false.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <string>
#include <vector>

#include "report/os/descriptor.h"

namespace seep {

class Target {
 public:
  struct Status {
    char state = 'X';
    int process = 0;    // the process that the thread belongs to
    int inner_pid = 0;  // in its own namespace
    int tracer = 0;
    // The user and the group are the effective ones.
    uid_t user = 0;
    gid_t group = 0;
    int threads = 0;
    int seccomp_mode = 0;
    int seccomp_filters = 0;
    uint64_t caught_signals = 0;
    uint64_t blocked_signals = 0;
    uint64_t pending_signals = 0;  // for the thread, or for its process
    uint64_t resident_kib = 0;
    uint64_t private_kib = 0;  // anonymous, resident or swapped out
  };

  struct Stat {
    int parent = 0;        // 0 also if the process has gone
    bool is_fork = false;  // it has not called exec since
    uint64_t system_ticks = 0;
    uint64_t start_ticks = 0;
  };

  struct MappedFile {
    std::string path;  // ends in " (deleted)" if it is
    std::string range;
    uint64_t inode = 0;
    bool is_accessible = true;
  };

  explicit Target(int pid) : pid_(pid) {}

  int pid() const { return pid_; }
  std::string Path(const std::string& name) const;
  // Returns the content of a file in its /proc folder, or an empty string if that cannot be read.
  std::string Read(const std::string& name) const;

  // Returns the kernel's name for it, which has at most 15 bytes.
  std::string Name() const;
  // Returns that name or, if a title has taken its place, the name of the program's file.
  std::string ProgramName() const;
  // Returns the kernel's name for one of its threads, without what may be secret.
  std::string ThreadName(int thread) const;
  // Returns what it has written over its command line, such as "nginx: worker process", if
  // anything.
  std::string Title() const;
  // Returns a text such as "nginx (pid 4121)".
  std::string Describe() const;
  std::vector<std::string> CommandLine() const;
  Status ReadStatus() const;
  Stat ReadStat() const;
  bool IsAlive() const;
  std::vector<int> Threads() const;

  // Returns the first mapping of each file.
  std::vector<MappedFile> MappedFiles() const;
  bool HasLibrary(std::string_view name_start) const;

  // Throws Error unless the process is there, and this user may look into it.
  void CheckAccess() const;
  Descriptor OpenRoot() const;

 private:
  int pid_;
};

std::vector<int> AllPids();

// Finds a process by its pid, its name, the start of its title, or a JVM's main class or jar. "jps"
// finds the only JVM. With `takes_root`, the ancestor of all that match will do. Throws Error
// unless that leaves exactly one.
Target FindTarget(const std::string& name, bool takes_root = false);

}  // namespace seep
