// Follows the descendants of a process from outside, and how their anonymous memory grows.
#pragma once

#include <chrono>
#include <map>
#include <set>
#include <vector>

#include "report/model/profile.h"
#include "report/process/target/target.h"

namespace seep {

// A descendant stays one when its parent ends. This process and its own helpers are never among
// them, unless it has started the root.
class Descendants {
 public:
  struct Member {
    Target target;
    Target::Stat stat;
    int inner_pid = 0;
    std::string name;
    double found_seconds = 0;  // since the watch began
    double seen_seconds = 0;
    // A process that is born during the watch has a moment to start up before this is taken.
    std::optional<std::pair<double, double>> first;  // seconds and private bytes
    double private_bytes = 0;
    bool is_recorded = false;
  };

  // Takes a first look. `is_young` says that the root has just been started.
  explicit Descendants(const Target& root, bool is_young = false);

  // Looks again, if that is due. The longer the watch has lasted, the less often that is, up to
  // `longest_rest`. Returns whether it did.
  bool Poll(std::chrono::duration<double> longest_rest);
  void Update();

  // Those that are there, by pid.
  std::map<int, Member>& members() { return members_; }
  double seconds() const;

  UnrecordedChildren Unrecorded() const;

 private:
  void FindNew(const std::vector<int>& pids);
  void Measure(Member& member, double now) const;
  std::optional<UnrecordedChildren::Grown> GrowthOf(const Member& member) const;

  int root_;
  bool has_looked_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  double due_seconds_ = 0;
  std::map<int, Member> members_;
  std::set<int> strangers_;  // so that each is read only once
  std::vector<UnrecordedChildren::Grown> ended_;
};

}  // namespace seep
