// Another process, as /proc shows it. All that it says about itself may be false.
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
    int process = 0;    // that the thread belongs to
    int inner_pid = 0;  // in its own namespace
    int tracer = 0;
    uid_t user = 0;  // effective, as is the group
    gid_t group = 0;
    int threads = 0;
    int seccomp_mode = 0;
    int seccomp_filters = 0;
    uint64_t caught_signals = 0;
    uint64_t resident_kib = 0;
  };

  struct MappedFile {
    std::string path;  // ends in " (deleted)" if it is
    std::string range;
    uint64_t inode = 0;
  };

  explicit Target(int pid) : pid_(pid) {}

  int pid() const { return pid_; }
  std::string Path(const std::string& name) const;
  // Empty if it cannot be read.
  std::string Read(const std::string& name) const;

  std::string Name() const;  // the kernel's, of up to 15 bytes
                             // "nginx (pid 4121)"
  std::string Describe() const;
  std::vector<std::string> CommandLine() const;
  Status ReadStatus() const;
  bool IsAlive() const;
  std::vector<int> Threads() const;

  // The first mapping of each.
  std::vector<MappedFile> MappedFiles() const;
  bool HasLibrary(std::string_view name_start) const;

  // Throws Error unless the process is there, and this user may look into it.
  void CheckAccess() const;
  Descriptor OpenRoot() const;

 private:
  int pid_;
};

// A pid, a process's name, a JVM's main class or jar, or "jps" for the only JVM. Throws Error
// unless exactly one matches.
Target FindTarget(const std::string& name);

}  // namespace seep
