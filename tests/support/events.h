// Reads the parts of a JSON report that are about events other than memory, and about references.
#pragma once

#include <string>

#include "tests/support/profiling.h"

namespace seep::test {

// The row whose field starts with `name`, or an empty one.
inline Json RowOf(const Json& rows, const std::string& field, const std::string& name) {
  for (const Json& row : rows) {
    if (row.value(field, "").starts_with(name)) return row;
  }
  return Json::object();
}

// With the functions that it calls.
inline double SecondsIn(const Json& report, const std::string& function) {
  return RowOf(report.at("cpu").at("functions"), "function", function)
             .value("total_nanoseconds", 0.0) /
         1e9;
}

inline double ShareHeldBy(const Json& site, const std::string& referrer) {
  double held = 0;
  double all = 0;
  for (const Json& reference : site.at("references")) {
    all += reference["bytes"].get<double>();
    if (reference["held_by"] == referrer) held += reference["bytes"].get<double>();
  }
  return held / all;
}

}  // namespace seep::test
