// The recording that another process is writing. format/control.h says how it is steered.
#pragma once

#include <chrono>
#include <optional>
#include <string>

#include "report/os/descriptor.h"
#include "report/process/target/target.h"

namespace seep {

class LiveRecording {
 public:
  static std::optional<LiveRecording> Find(const Target& target);

  // The process replaces its file when it merges old ticks. IsBeingWritten() follows it.
  const Descriptor& file() const { return file_; }
  int replacements() const { return replacements_; }
  bool is_attached() const { return is_attached_; }
  const std::string& name() const { return name_; }  // as the process has it

  // An attached recording goes on for as long as some tool has this.
  void KeepAlive();
  bool IsKeptAlive() const;
  bool IsBeingWritten();

  // Each returns whether the process did so in time. One that is stopped cannot.
  bool Detach();
  bool BringUpToDate();
  bool ScanReferences(const Target& target);  // and bring it up to date

 private:
  LiveRecording(Descriptor file, std::string name, std::string thread_folder, int inner_pid);
  bool Request(int64_t first_byte, int64_t last_byte, std::chrono::seconds timeout);
  static std::optional<LiveRecording> FindIn(const std::string& thread_folder, int inner_pid);

  Descriptor file_;
  std::string name_;
  std::string thread_folder_;
  int inner_pid_;
  bool is_attached_;
  bool keeps_alive_ = false;
  int replacements_ = 0;
};

}  // namespace seep
