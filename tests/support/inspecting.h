// Inspects services, and finds groups in the result.
#pragma once

#include "tests/support/attaching.h"

namespace seep::test {

inline Json InspectAsJson(const std::string& source, const Words& options = {}) {
  const Result result = Run(Words{kSeep, "inspect", source, "-f", "json"} + options);
  EXPECT_EQ(result.status, 0) << result.err;
  return Json::parse(result.out);
}

// Returns the largest group whose name has these words. Throws if there is none.
inline Json GroupOf(const Json& report, const std::string& what) {
  for (const Json& group : report.at("groups")) {
    if (group["what"].get<std::string>().find(what) != std::string::npos) return group;
  }
  throw std::runtime_error("no group of " + what + " in " +
                           report["groups"].dump().substr(0, 4000));
}

// Expects what the mode "depot" of the program `grown` has. Stale pointers hide a few lost blocks.
inline void ExpectDepot(const Json& report) {
  const Json parcels = GroupOf(report, "depot::Parcel");
  EXPECT_EQ(parcels["count"], 80000);
  EXPECT_EQ(parcels["lost_bytes"], 0);
  EXPECT_EQ(parcels["held_by"], Json({"depot::shelf", "depot::Shelf"}));

  const Json labels = GroupOf(report, "text");
  EXPECT_NEAR(labels["blocks"].get<double>(), 6000, 120);
  EXPECT_EQ(labels["lost_bytes"], labels["bytes"]);

  const Json tickets = GroupOf(report, "depot::Ticket");
  EXPECT_EQ(tickets["count"], 4000);
  EXPECT_GT(tickets["lost_bytes"].get<double>(), 0.98 * tickets["bytes"].get<double>());

  EXPECT_EQ(GroupOf(report, "tree nodes")["held_by"], Json({"depot::routes"}));
  EXPECT_EQ(GroupOf(report, "tree nodes")["blocks"], 30000);
  EXPECT_EQ(GroupOf(report, "blocks of 8.0 MiB")["held_by"], Json({"depot::rates"}));
}

}  // namespace seep::test
