// Turns findings and changes into what the page's cards and rows show.
#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "report/model/difference.h"
#include "report/model/report.h"

namespace seep {

// These have the shape of Finding in report/page/data.js. The history has the page's sites.
nlohmann::json FindingJson(const Finding& finding, const Report& report);
nlohmann::json FindingJson(const Change& change, const History& history);

nlohmann::json PrintableList(const std::vector<std::string>& texts);

// Returns whole bytes, which are shorter to write.
nlohmann::json CurveJson(const std::vector<double>& curve);

}  // namespace seep
