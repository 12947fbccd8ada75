// Adds up one view of any number of processes. Equal stacks become one entry.
#pragma once

#include <map>
#include <optional>
#include <tuple>

#include "report/analyze/stack_pool.h"
#include "report/model/report.h"

namespace seep {

class ViewSum {
 public:
  void Add(View view, const Replica& source, StackPool::Copier& copier);
  View Finish() { return std::move(sum_).value(); }

 private:
  std::optional<View> sum_;
  std::map<std::tuple<const Stack*, const char*, Kind, bool>, size_t> places_;
};

}  // namespace seep
