// The verdict, minute by minute, on 20-minute recordings of real services. tests/soak made them,
// and has the loads and the source of each true size.
#include <fmt/core.h>

#include "tests/support/reporting.h"

namespace seep::test {
namespace {

class Services : public Reporting {
 protected:
  Json After(const std::string& name, int minutes) const {
    return JsonOf({fmt::format("{}/tests/fixtures/{}.seep", kSource, name), "--to",
                   fmt::format("{}m", minutes)});
  }
};

TEST_F(Services, RedisWithACacheIsNeverALeakAndIsClearedOnceThatIsFull) {
  for (int minute = 1; minute <= 20; ++minute) {
    const Json verdict = After("redis-lru-attached", minute)["verdict"];
    EXPECT_NE(verdict, "leak") << minute;
    // It fills for a little over four minutes.
    EXPECT_TRUE(minute < 9 || verdict == "none") << minute;
  }
}

TEST_F(Services, RedisWithAFewKeysThatNeverExpireIsALeak) {
  for (int minute = 4; minute <= 20; ++minute)
    EXPECT_EQ(After("redis-no-ttl-preloaded", minute)["verdict"], "leak") << minute;
  const Json suspect = After("redis-no-ttl-preloaded", 20)["suspects"].at(0);
  EXPECT_THAT(suspect["evidence"], testing::Contains("outlives"));
  EXPECT_THAT(suspect["site"].get<std::string>(), testing::StartsWith("hashTypeSet"));
  EXPECT_NEAR(suspect["bytes"].get<double>() / (1 << 20), 18.9, 0.15 * 18.9);
}

TEST_F(Services, PostgresWithPoolChunksThatKeepComingIsNeverCleared) {
  for (int minute = 2; minute <= 20; ++minute)
    EXPECT_EQ(After("postgres-catalog-attached", minute)["verdict"], "undecided") << minute;
  const Json report = After("postgres-catalog-attached", 20);
  double bytes = 0;
  for (const Json& suspect : report["suspects"]) bytes += suspect["bytes"].get<double>();
  EXPECT_NEAR(bytes / (1 << 20), 24, 0.15 * 24);
}

}  // namespace
}  // namespace seep::test
