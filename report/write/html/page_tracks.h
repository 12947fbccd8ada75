// Packs the bulk of the page's data, which is every stack and its sizes over time.
#pragma once

#include <nlohmann/json.hpp>

#include "report/model/history.h"

namespace seep {

// Returns the fields of `Tables` in report/page/data.js, which also describes the packing.
nlohmann::json PackTracks(const History& history);

}  // namespace seep
