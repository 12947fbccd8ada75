// The recorder's slow paths on many threads at once, beside one that harvests. This is what
// ThreadSanitizer is given to look at.
#include <gtest/gtest.h>

#include <atomic>
#include <numeric>
#include <random>
#include <thread>
#include <vector>

#include "interpose/base/reentry_guard.h"
#include "interpose/core/recorder.h"
#include "interpose/core/texts.h"

namespace seep {
namespace {

constexpr size_t kThreads = 4;
constexpr size_t kSlots = 30000;

// Addresses pass from thread to thread, as an allocator's do. They are never touched.
void Churn(unsigned seed, std::vector<std::atomic<int>>& states, int steps) {
  enum { kFree, kBusy, kLive };
  std::mt19937 random(seed);
  for (int step = 0; step < steps; ++step) {
    const size_t slot = random() % states.size();
    void* address = reinterpret_cast<void*>(64 * (slot + 1));
    const int state = states[slot].exchange(kBusy);
    if (state == kBusy) continue;
    const bool frees = state == kLive && random() % 8 == 0;
    if (frees) {
      recorder::Release(address);
    } else {
      recorder::CountdownExpired(0, address, 1 + random() % 5000, recorder::Withdraw(address));
    }
    states[slot] = frees ? kFree : kLive;
  }
}

uint64_t Harvest(std::vector<uint64_t>& live) {
  const ReentryGuard guard;
  for (uint32_t text = 1; text <= texts::Count(); ++text) EXPECT_FALSE(texts::Get(text).empty());
  for (uint32_t node = 0; node < books::stacks.nodes().size(); ++node)
    EXPECT_LE(+books::stacks.nodes()[node].parent, node);
  recorder::SetLoad(1);
  const books::Access access(books::Access::kRead);
  EXPECT_TRUE(access);
  live.resize(books::stacks.series().size());
  books::tally.ForEachChanged(
      [&](uint32_t series, const Totals& now, const Totals&) { live[series] = now.live.bytes; });
  books::tally.ForgetChanges();
  EXPECT_EQ(std::accumulate(live.begin(), live.end(), uint64_t{0}), books::tally.live_bytes());
  return books::tally.live_bytes();
}

TEST(Recorder, KeepsItsBooksAmongThreadsWhileItGrowsAndThins) {
  ASSERT_TRUE(recorder::Restart({"0", "16M"}));
  std::vector<std::atomic<int>> states(kThreads * kSlots);
  std::vector<uint64_t> live;
  {
    const std::jthread housekeeper([&](const std::stop_token& stop) {
      while (!stop.stop_requested()) Harvest(live), std::this_thread::yield();
    });
    std::vector<std::jthread> threads;
    threads.reserve(kThreads);
    for (unsigned seed = 0; seed < kThreads; ++seed)
      threads.emplace_back(Churn, seed, std::ref(states), 50000);
  }
  EXPECT_TRUE(recorder::HasThinned());
  EXPECT_GT(Harvest(live), 0);
  for (size_t slot = 0; slot < states.size(); ++slot)
    recorder::Release(reinterpret_cast<void*>(64 * (slot + 1)));
  EXPECT_EQ(Harvest(live), 0);
  EXPECT_EQ(recorder::LostSamples(), 0);
}

}  // namespace
}  // namespace seep
