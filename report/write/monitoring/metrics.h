// Writes figures about recordings in Prometheus's text format.
#pragma once

#include <map>
#include <ostream>
#include <string>

#include "report/model/report.h"

namespace seep {

// The number of time series for each recording is bounded, as is the length of every label.
class Metrics {
 public:
  // The report needs the live view with its sites.
  Metrics(const std::string& recording, const Report& report);
  Metrics() = default;

  void Add(const Metrics& other);
  void CountSkipped(size_t unreadable, size_t too_many, size_t pending);
  void Write(std::ostream& out) const;

 private:
  // The values are keyed by the gauge's name and then by its labels. Values with the same labels
  // add up.
  std::map<std::string_view, std::map<std::string, double>> values_;
};

}  // namespace seep
