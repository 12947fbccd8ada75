#include "report/analyze/view_sum.h"

#include "report/analyze/site_sum.h"

namespace seep {

void ViewSum::Add(View view, const Replica& source, StackPool::Copier& copier) {
  if (!sum_) sum_ = {.kind = view.kind, .title = view.title, .event = view.event};
  View& sum = *sum_;
  if (view.title != sum.title)
    sum.title = sum.kind == ViewKind::kPeak ? "Live at each one's peak" : "In all";
  if (!source.lasts && view.kind == ViewKind::kLive && StaysLive(view.event)) return;
  sum.process_nanos += view.process_nanos;
  sum.seconds = std::max(sum.seconds, source.start_seconds + view.seconds);
  sum.total += view.total;
  for (View::Entry entry : view.stacks) {
    entry.stack = copier.Copy(entry.stack);
    entry.thread = copier.Copy(entry.thread);
    const auto [place, added] = places_.try_emplace(
        {entry.stack, entry.thread.data(), entry.kind, entry.is_leak}, sum.stacks.size());
    if (added) {
      sum.stacks.push_back(entry);
    } else {
      sum.stacks[place->second].amount += entry.amount;
    }
  }
  for (std::vector<View::Entry>& cycle : view.deadlocks) {
    for (View::Entry& entry : sum.deadlocks.emplace_back(std::move(cycle)))
      entry = {copier.Copy(entry.stack), copier.Copy(entry.thread)};
  }
  for (Site& site : view.sites) copier.Repoint(sum.sites.emplace_back(std::move(site)));
  sum.sites = MergeByKey(std::move(sum.sites), std::identity{}, AddSite);
}

}  // namespace seep
