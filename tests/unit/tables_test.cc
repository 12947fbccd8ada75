// The guest's tables against simple models, under seeded random use.
#include <gtest/gtest.h>

#include <atomic>
#include <map>
#include <memory>
#include <random>
#include <set>
#include <thread>

#include "interpose/base/hash.h"
#include "interpose/collect/live_blocks.h"
#include "interpose/collect/pool_blocks.h"
#include "interpose/collect/series_totals.h"
#include "interpose/collect/stack_table.h"

namespace seep {
namespace {

using format::Frame;

// Many of these share a bit of the filter.
uintptr_t RandomAddress(std::mt19937& random) {
  return 0x7f0000000000 + (random() % 4 << 27) + random() % 3000 * 8;
}

TEST(LiveBlocks, BehavesAsAMapAndLeavesItsFilterClear) {
  const auto blocks = std::make_unique<LiveBlocks>();
  std::map<uintptr_t, uint64_t> model;
  std::mt19937 random(1);
  for (uint64_t step = 1; step <= 200000; ++step) {
    const uintptr_t address = RandomAddress(random);
    ASSERT_EQ(blocks->Contains(address), model.contains(address));
    if (model.contains(address)) {
      ASSERT_TRUE(blocks->MayContain(address));
      ASSERT_EQ(blocks->Remove(address).value().size, model.extract(address).mapped());
    } else {
      ASSERT_FALSE(blocks->Remove(address));
      ASSERT_TRUE(blocks->Insert(address, {model[address] = step}));
    }
  }
  for (const auto& [address, size] : model) ASSERT_TRUE(blocks->Remove(address));
  for (int i = 0; i < 20000; ++i) ASSERT_FALSE(blocks->MayContain(RandomAddress(random)));
}

TEST(PoolBlocks, EachPoolListsJustItsOwnBlocks) {
  const auto blocks = std::make_unique<PoolBlocks>();
  std::map<uintptr_t, uintptr_t> pool_of;
  std::mt19937 random(1);
  const auto reset = [&](uintptr_t pool) {
    for (uintptr_t address = 0; (address = blocks->AnyOf(pool)) != 0;) {
      ASSERT_EQ(pool_of.extract(address).mapped(), pool);
      ASSERT_TRUE(blocks->Remove(address));
    }
    ASSERT_TRUE(std::ranges::none_of(pool_of, [&](auto& entry) { return entry.second == pool; }));
    ASSERT_FALSE(blocks->Holds(PoolBlocks::HeadOf(pool)));
  };
  // A pool may have the address of one of its blocks.
  const std::array pools = {RandomAddress(random), RandomAddress(random), uintptr_t{0}};
  for (int step = 1; step <= 50000; ++step) {
    const uintptr_t address = RandomAddress(random);
    const uintptr_t pool = pools.at(random() % pools.size());
    ASSERT_EQ(blocks->Remove(address).has_value(), pool_of.erase(address) == 1);
    if (step % 3 != 0) {
      ASSERT_TRUE(blocks->Insert(pool_of[address] = pool, address, {}));
    }
    if (step % 997 == 0) reset(pool);
  }
  for (const uintptr_t pool : pools) reset(pool);
  EXPECT_TRUE(blocks->is_empty());
}

TEST(LiveBlocks, AReaderNeverMissesABlockWhileOthersMove) {
  const auto blocks = std::make_unique<LiveBlocks>();
  constexpr uintptr_t kBase = 0x7e0000000000;
  std::mt19937 random(2);
  for (int i = 0; i < 300; ++i) {
    const uintptr_t address = RandomAddress(random);
    if (!blocks->Remove(address)) std::ignore = blocks->Insert(address, {});
  }
  for (uintptr_t i = 0; i < 200; ++i) ASSERT_TRUE(blocks->Insert(kBase + 80 * i, {}));
  std::atomic<bool> done = false;
  std::thread writer([&] {
    for (int step = 0; step < 1000000; ++step) {
      const uintptr_t address = RandomAddress(random);
      if (!blocks->Remove(address)) std::ignore = blocks->Insert(address, {});
    }
    done = true;
  });
  int missed = 0;
  for (uintptr_t i = 0; !done; i = (i + 1) % 200) {
    missed += blocks->MayContain(kBase + 80 * i) && blocks->Contains(kBase + 80 * i) ? 0 : 1;
  }
  writer.join();
  EXPECT_EQ(missed, 0);
}

TEST(MixBytes, TellsSimilarNamesApart) {
  std::set<uint64_t> hashes;
  size_t names = 0;
  for (size_t size = 1; size <= 40; ++size) {
    for (size_t first = 0; first < size; ++first) {
      for (size_t second = first; second < size; ++second) {
        for (const char letter : {'b', 'c', 'q'}) {
          std::string name(size, 'a');
          name[first] = 'z';
          name[second] = letter;
          hashes.insert(MixBytes(0, name));
          ++names;
        }
      }
    }
  }
  EXPECT_EQ(hashes.size(), names);
}

uint32_t SeriesOf(StackTable& table, const std::vector<Frame>& stack, uint32_t thread = 0) {
  return table.SeriesFor(stack, StackTable::Hash(stack), thread, format::Resource::kMalloc, {});
}

TEST(StackTable, GivesEachStackAndThreadOneSeriesAndGivesTheStackBack) {
  const auto table = std::make_unique<StackTable>();
  ASSERT_TRUE(table->Start());
  const uint32_t overflow_series = table->series().size();
  std::map<std::pair<std::vector<uint64_t>, uint32_t>, uint32_t> model;
  std::mt19937 random(3);
  for (int step = 0; step < 30000; ++step) {
    std::vector<Frame> stack(1 + random() % 8);
    for (Frame& frame : stack) frame = Frame(Frame::Kind::kNative, 1, random() % 3);
    const uint32_t thread = random() % 2;
    const uint32_t series = SeriesOf(*table, stack, thread);
    std::vector<uint64_t> words;
    for (uint32_t node = table->series()[series].leaf; node != 0;
         node = table->nodes()[node - 1].parent) {
      words.push_back(uint64_t{table->nodes()[node - 1].frame});
    }
    ASSERT_TRUE(std::ranges::equal(words, stack, {}, {}, &Frame::word));
    ASSERT_EQ(model.try_emplace({words, thread}, series).first->second, series);
  }
  EXPECT_EQ(table->series().size(), model.size() + overflow_series);
}

TEST(StackTable, OverflowsIntoOneSeriesWithinItsBudget) {
  const size_t budget = 2 * arena::MappedBytes() + (1 << 20);
  arena::SetBudget(budget);
  const auto table = std::make_unique<StackTable>();
  ASSERT_TRUE(table->Start());
  const auto series_of = [&](uint64_t address) {
    return SeriesOf(*table, {Frame(Frame::Kind::kNative, 1, address)});
  };
  const uint32_t first = table->series().size();
  uint64_t address = 0;
  while (series_of(address) != StackTable::OverflowSeries(format::Resource::kMalloc)) {
    ASSERT_LT(++address, budget);
  }
  EXPECT_EQ(series_of(0), first);
  EXPECT_LE(arena::MappedBytes(), budget);
  arena::SetBudget(arena::kDefaultBudget);
}

using Bytes = std::array<uint64_t, 8>;

void TakeChanges(SeriesTotals& totals, Bytes& now, Bytes& at_peak) {
  at_peak = now;
  totals.ForEachChanged([&](uint32_t series, const Totals& current, const Totals& peak) {
    now[series] = current.live.amount;
    at_peak[series] = peak.live.amount;
  });
  totals.ForgetChanges();
}

TEST(SeriesTotals, GivesTheChangesAndTheExactPeak) {
  const auto totals = std::make_unique<SeriesTotals>();
  ASSERT_TRUE(totals->Cover(7));
  std::mt19937 random(4);
  Bytes model{};
  Bytes taken{};
  uint64_t total = 0;
  uint64_t peak = 0;
  int peaks_checked = 0;
  for (int tick = 0; tick < 500; ++tick) {
    std::optional<Bytes> model_at_peak;
    for (int step = 0; step < 10; ++step) {
      const uint32_t series = random() % 8;
      const bool adds = model[series] == 0 || random() % 100 < 55;
      adds ? totals->Add(series, Weigh(1, 0), 0) : totals->Subtract(series, Weigh(1, 0));
      model[series] += adds ? 1 : -1;
      total += adds ? 1 : -1;
      if (total > peak) model_at_peak = model;
      peak = std::max(peak, total);
    }
    Bytes at_peak{};
    TakeChanges(*totals, taken, at_peak);
    ASSERT_EQ(taken, model);
    ASSERT_EQ(at_peak, model_at_peak.value_or(at_peak));
    peaks_checked += model_at_peak ? 1 : 0;
  }
  EXPECT_GT(peaks_checked, 100);
}

TEST(SeriesTotals, AChildStartsFromWhatItInheritedOrFromNothing) {
  for (const bool keep : {true, false}) {
    const auto totals = std::make_unique<SeriesTotals>();
    ASSERT_TRUE(totals->Cover(7));
    totals->Add(1, Weigh(100, 0), 0);
    totals->ForgetChanges();
    totals->Add(2, Weigh(200, 0), 0);
    totals->RestartAfterFork(keep);
    totals->Add(2, Weigh(5, 0), 0);
    Bytes now{};
    Bytes at_peak{};
    TakeChanges(*totals, now, at_peak);
    EXPECT_EQ(now, keep ? (Bytes{0, 100, 205}) : (Bytes{0, 0, 5}));
  }
}

}  // namespace
}  // namespace seep
