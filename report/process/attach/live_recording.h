// The recording that another process is writing. interpose/format/control.h says how the tool
// controls it.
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
  const std::string& name() const { return name_; }  // the path that the process knows

  // Keeps an attached recording going. It ends when no tool keeps it alive any more.
  void KeepAlive();
  bool IsKeptAlive() const;
  bool IsBeingWritten();

  // Each of these returns whether the process did so in time. A stopped process cannot.
  bool Detach();
  bool BringUpToDate();
  bool ScanReferences(const Target& target);  // also brings it up to date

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
