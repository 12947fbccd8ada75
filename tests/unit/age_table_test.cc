// The guest's ages against a model, and the budget of the scans that they set off.
#include "interpose/collect/age_table.h"

#include <gtest/gtest.h>

#include <map>
#include <memory>
#include <random>
#include <vector>

#include "interpose/sources/references/scan_schedule.h"

namespace seep {
namespace {

using format::CohortScale;
using format::LifetimeScale;

template <typename Scale>
void ExpectBucketsTile(uint32_t count) {
  for (uint32_t bucket = 1; bucket < count; ++bucket) {
    ASSERT_EQ(Scale::BucketOf(Scale::StartOf(bucket)), bucket);
    ASSERT_EQ(Scale::BucketOf(Scale::StartOf(bucket) - 1), bucket - 1);
  }
}

TEST(AgeScales, HaveNoGapAndNoOverlap) {
  ExpectBucketsTile<CohortScale>(format::kCohortCount);
  ExpectBucketsTile<LifetimeScale>(format::kLifetimeClassCount);
}

// Tables never give back their memory, and other tests in this process need the budget.
class AgeTables : public testing::Test {
 protected:
  void TearDown() override { arena::UnmapAll(); }
};

using Rows = std::map<std::pair<uint32_t, uint32_t>, int64_t>;

void TakeChangesInto(AgeTable& table, uint64_t nanos, Rows& rows) {
  table.TakeChanges(nanos, [&](uint32_t series, uint32_t slot, uint64_t bytes, uint64_t) {
    rows[{series, slot}] = static_cast<int64_t>(bytes);
  });
}

TEST_F(AgeTables, ItsChangesAddUpToWhatLivesAndWhatLived) {
  struct Block {
    uint32_t series;
    uint32_t birth;
    int64_t bytes;
  };
  std::mt19937 random(1);
  const auto table = std::make_unique<AgeTable>();
  std::vector<Block> live;
  Rows model;
  Rows written;
  uint64_t nanos = 0;
  for (int step = 0; step < 200000; ++step, nanos += random() % kMillisecond) {
    const uint32_t now = table->Now(nanos);
    if (live.empty() || random() % 100 < 51) {
      const auto [series, birth, bytes] = live.emplace_back(Block{
          static_cast<uint32_t>(random() % 500), now, static_cast<int64_t>(1 + random() % 99)});
      table->AdjustLive(series, birth, {bytes, 1}, true);
      model[{series, format::CohortSlot(CohortScale::BucketOf(birth))}] += bytes;
    } else {
      std::swap(live[random() % live.size()], live.back());
      const auto [series, birth, bytes] = live.back();
      live.pop_back();
      table->AdjustLive(series, birth, {-bytes, -1}, true);
      table->CountLifetime(series, birth, now, {bytes, 1});
      model[{series, format::CohortSlot(CohortScale::BucketOf(birth))}] -= bytes;
      if (const uint32_t lifetime = LifetimeScale::BucketOf(now - birth); lifetime != 0)
        model[{series, format::LifetimeSlot(lifetime)}] += bytes;
    }
    if (random() % 20000 == 0) TakeChangesInto(*table, nanos, written);
  }
  TakeChangesInto(*table, 2 * nanos, written);
  for (Rows* rows : {&model, &written})
    std::erase_if(*rows, [](const auto& row) { return row.second == 0; });
  EXPECT_FALSE(table->has_overflowed());
  EXPECT_EQ(written, model);
}

TEST_F(AgeTables, WhatIsFreedAtOnceTakesNoRoomWhileNothingIsWritten) {
  const auto table = std::make_unique<AgeTable>();
  for (uint32_t birth = 0; birth < 160; birth += 4) {
    for (uint32_t series = 0; series < 50000; ++series) {
      table->AdjustLive(series, birth, {100, 1}, true);
      table->AdjustLive(series, birth, {-100, -1}, true);
    }
  }
  EXPECT_FALSE(table->has_overflowed());
}

TEST_F(AgeTables, FindsEveryCellAgainAfterItHasGrown) {
  const auto table = std::make_unique<AgeTable>();
  for (const int64_t sign : {1, -1}) {
    for (uint32_t series = 0; series < 150000; ++series)
      table->AdjustLive(series, 0, {sign, sign}, true);
  }
  Rows written;
  TakeChangesInto(*table, kSecond, written);
  EXPECT_FALSE(table->has_overflowed());
  EXPECT_EQ(written, Rows{});
}

TEST_F(AgeTables, AChildHasNoAgesForWhatItInherited) {
  const auto table = std::make_unique<AgeTable>();
  const uint32_t inherited = table->Now(kSecond);
  table->AdjustLive(0, inherited, {100, 1}, true);
  table->RestartAfterFork(kSecond);
  table->AdjustLive(0, inherited, {-100, -1}, true);
  table->AdjustLive(0, table->Now(kSecond), {7, 1}, true);
  Rows written;
  TakeChangesInto(*table, 9 * kSecond, written);
  EXPECT_EQ(written, (Rows{{{0, format::CohortSlot(0)}, 7}}));
}

TEST(ScanSchedule, KeepsItsBudgetAndARecentScan) {
  constexpr uint64_t kResident = uint64_t{1} << 30;
  constexpr uint64_t kCost = 2 * kResident;
  ScanSchedule schedule;
  uint64_t spent = 0;
  uint64_t last = 0;
  for (uint64_t nanos = 0; nanos < 86400 * kSecond; nanos += kSecond) {
    ASSERT_FALSE(schedule.IsDue({nanos, kResident, 0})) << "nothing grows old";
    const ScanSchedule::Reading now{nanos, kResident, nanos / 1000};
    if (!schedule.IsDue(now)) continue;
    schedule.Taken(now, kCost);
    last = nanos;
    ASSERT_LE(spent += kCost, nanos / 200);
  }
  EXPECT_GT(last, 86400 * kSecond / 8 * 7);
}

}  // namespace
}  // namespace seep
