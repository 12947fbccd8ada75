// Records the descendants of a process for `seep attach --tree`, each into a file of its own.
#pragma once

#include <functional>
#include <list>
#include <map>

#include "report/commands/commands.h"
#include "report/process/attach/attached_process.h"
#include "report/process/target/descendants.h"

namespace seep {

// A descendant that cannot be attached to, or whose file cannot be written, is still watched from
// outside, and costs the others nothing.
class AttachedTree {
 public:
  // `finish` completes the file of a recording that has ended.
  using Finish = std::function<Profile(AttachedProcess&)>;

  AttachedTree(const AttachOptions& options, Descendants& descendants, uint64_t run_id,
               Finish finish);

  // Attaches to those that are there now, as long as `goes_on` says so. Returns their number.
  size_t AttachAll(const std::function<bool()>& goes_on);
  // Copies what is new, attaches to a process that has lived long enough, and finishes those that
  // have ended.
  void Poll();
  // Has all detach at about the same time.
  void AskToDetach();
  void FinishAll();

  // Says which could not be attached to, with the first reason.
  std::optional<Warning> Refusals() const;

 private:
  bool IsDue(const Descendants::Member& member, double least_age) const;
  void Attach(Descendants::Member& member);
  void FinishOne(AttachedProcess& process);
  void NoteRefusal(int pid, const std::string& reason);

  const AttachOptions& options_;
  Descendants& descendants_;
  uint64_t run_id_;
  Finish finish_;
  std::list<AttachedProcess> attached_;
  // By pid, the start of each that was tried, and whether it was still a fork then.
  std::map<int, std::pair<uint64_t, bool>> tried_;
  size_t refused_ = 0;
  std::string first_reason_;
};

}  // namespace seep
