// The recording that another process is writing. interpose/format/control.h says how the tool
// controls it.
#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <string>

#include "report/os/descriptor.h"
#include "report/process/inject/injection.h"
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

  // A process without a thread of seep's works on its recording only while it is active. If it has
  // one thread, this has it do so now, by ptrace. It does nothing where that is not possible.
  bool is_self_paced() const { return thread_folder_.empty(); }
  static void Nudge(const Target& target, Injection::Kind kind);

  // Asks the process to detach, and does not wait.
  void AskToDetach();

  // Each of these returns whether the process did so in time. A stopped process cannot.
  bool Detach();
  bool BringUpToDate();
  bool ScanReferences();  // also brings it up to date

 private:
  LiveRecording(const Target& target, Descriptor file, std::string name, std::string thread_folder);
  bool Await(std::chrono::milliseconds limit, const std::function<bool()>& is_done) const;
  bool Request(int64_t first_byte, int64_t last_byte, std::chrono::seconds timeout);
  static std::optional<LiveRecording> FindByThread(const Target& target);
  static std::optional<LiveRecording> FindByAnchor(const Target& target);

  Target target_;
  Descriptor file_;
  std::string name_;
  std::string thread_folder_;

  bool is_attached_;
  bool keeps_alive_ = false;
  int replacements_ = 0;
};

}  // namespace seep
