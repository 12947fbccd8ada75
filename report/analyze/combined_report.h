// Makes one report on any number of processes. The processes of a run are one service with one
// verdict, and separate runs are replicas. Only two whole profiles are in memory at a time.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>

#include "report/analyze/analysis.h"
#include "report/analyze/history_sum.h"
#include "report/analyze/run_layout.h"
#include "report/analyze/view_sum.h"

namespace seep {

class CombinedReport {
 public:
  struct Request {
    ReportContents contents;
    // Times as --from and --to take them. Those of a run count from its start.
    std::string from;
    std::string to;
    // Returns the whole profile, with names, for one that was given. It returns nothing if the file
    // has gone since. Without it, the profiles are taken as they are.
    std::function<std::optional<Profile>(Profile)> complete;
  };

  // Throws Error.
  CombinedReport(std::vector<Profile> profiles, const Criteria& criteria, const Request& request);

  Report& report() { return report_.value(); }
  const Report& report() const { return report_.value(); }
  std::span<const Replica> runs() const { return runs_; }
  // Returns whether the filters have left no stack.
  bool HidesAll() const { return hides_all_; }

 private:
  struct Judged {
    std::unique_ptr<Analysis> analysis;
    Placement placement;
    size_t run = 0;
  };

  std::optional<Profile> Complete(Profile profile) const;
  void AddAlone(Profile profile);
  void AddTree(std::vector<Profile> run);
  void Add(Profile profile, const Placement& placement);
  void Fold(const Judged& judged);
  void FinishSum();

  const Criteria& criteria_;
  Request request_;
  bool hides_all_ = true;
  bool shows_memory_ = false;
  size_t count_ = 0;
  size_t short_lived_ = 0;
  // A lone process needs no sum, and its report has more to show. So the first waits here.
  Judged first_;

  StackPool pool_;
  std::deque<Profile> outlines_;
  std::vector<std::vector<Replica>> processes_;  // by run
  std::map<ViewKind, ViewSum> views_;
  std::map<Event, ViewSum> event_views_;
  HistorySum history_;

  std::vector<Replica> runs_;
  std::optional<Report> report_;
};

}  // namespace seep
