// The session on many threads at once. This is what ThreadSanitizer is given to look at.
#include <gtest/gtest.h>

#include <numeric>
#include <random>
#include <thread>
#include <vector>

#include "interpose/session/current_session.h"

namespace seep {
namespace {

constexpr size_t kThreads = 4;
constexpr size_t kSlots = 30000;

// Other tests in this process use the arena too.
class Sessions : public testing::Test {
 protected:
  void SetUp() override { Release(); }
  void TearDown() override {
    Release();
    arena::SetBudget(arena::kDefaultBudget);
  }

  static void Create() {
    const ReentryGuard guard;
    ASSERT_TRUE(current_session::Create(
        {.interval = 0, .max_memory = 16 << 20, .seed = 1, .events = format::kDefaultEvents}));
  }
  static void Release() {
    const ReentryGuard guard;
    // A thread that is descheduled inside the session can make one attempt time out.
    while (!current_session::Release()) continue;
  }
};

uintptr_t AddressOf(size_t slot) { return 64 * (slot + 1); }

// Addresses pass from thread to thread, as an allocator's do. They are never touched.
void Churn(unsigned seed, std::vector<std::atomic<int>>& states, int steps) {
  enum { kFree, kBusy, kLive };
  std::mt19937 random(seed);
  for (int step = 0; step < steps; ++step) {
    const size_t slot = random() % states.size();
    const int state = states[slot].exchange(kBusy);
    if (state == kBusy) continue;
    const bool frees = state == kLive && random() % 8 == 0;
    const SessionRef session;
    if (frees) {
      session->heap.Free(AddressOf(slot));
    } else {
      const std::optional<Block> replaced = session->heap.BeginResize(AddressOf(slot));
      session->heap.CountdownExpired(0, AddressOf(slot), 1 + random() % 5000,
                                     replaced ? &*replaced : nullptr);
    }
    states[slot] = frees ? kFree : kLive;
  }
}

// Reads what a tick reads, and returns the live bytes.
uint64_t ReadLikeATick(std::vector<uint64_t>& live) {
  const SessionRef session;
  const TextTable& texts = session->collector.texts;
  for (uint32_t text = 1; text <= texts.size(); ++text) EXPECT_FALSE(texts.Get(text).empty());
  const auto& nodes = session->collector.tables.unlocked().stacks.nodes();
  for (uint32_t node = 0; node < nodes.size(); ++node) EXPECT_LE(+nodes[node].parent, node);
  session->heap.SetLoad(1, true);

  const auto tables = session->collector.tables.LockToRead();
  EXPECT_TRUE(tables);
  live.resize(tables->stacks.series().size());
  tables->totals.ForEachChanged(
      [&](uint32_t series, const Totals& now, const Totals&) { live[series] = now.live.amount; });
  tables->totals.ForgetChanges();
  EXPECT_EQ(std::accumulate(live.begin(), live.end(), uint64_t{0}), tables->totals.live_bytes());
  return tables->totals.live_bytes();
}

TEST_F(Sessions, KeepTheirTotalsAmongThreadsWhileTheTableGrowsAndThins) {
  Create();
  std::vector<std::atomic<int>> states(kThreads * kSlots);
  std::vector<uint64_t> live;
  {
    const std::jthread writer([&](const std::stop_token& stop) {
      while (!stop.stop_requested()) ReadLikeATick(live), std::this_thread::yield();
    });
    std::vector<std::jthread> threads;
    threads.reserve(kThreads);
    for (unsigned seed = 0; seed < kThreads; ++seed)
      threads.emplace_back(Churn, seed, std::ref(states), 50000);
  }
  EXPECT_GT(ReadLikeATick(live), 0);

  const SessionRef session;
  for (size_t slot = 0; slot < states.size(); ++slot) session->heap.Free(AddressOf(slot));
  EXPECT_EQ(ReadLikeATick(live), 0);

  Gauges gauges;
  session->heap.BeforeTick(gauges);
  EXPECT_EQ(gauges.lost_samples, 0);
  const TextTable& texts = session->collector.texts;
  EXPECT_TRUE(texts.Get(texts.size()).substr(1).starts_with("thinned:"));
}

TEST_F(Sessions, EachStartsEmptyAndGivesItsMemoryBackWhileThreadsUseIt) {
  std::atomic<uint32_t> latest_used{0};
  const auto use = [&](const std::stop_token& stop) {
    for (uintptr_t address = 64; !stop.stop_requested(); std::this_thread::yield()) {
      const SessionRef session;
      if (!session) continue;
      session->heap.CountdownExpired(0, address, 100, nullptr);
      address = address % 6400 + 64;
      latest_used = session->collector.generation;
    }
  };
  const std::jthread first(use);
  const std::jthread second(use);

  std::optional<size_t> lasting_bytes;
  for (int round = 0; round < 20; ++round) {
    Create();
    const uint32_t generation = SessionRef()->collector.generation;
    while (latest_used != generation) std::this_thread::yield();
    EXPECT_LE(SessionRef()->collector.tables.LockToRead()->totals.live_bytes(), 100 * 100);
    Release();
    EXPECT_FALSE(SessionRef(SessionRef::kAny));
    EXPECT_EQ(live_blocks.size(), 0);
    EXPECT_EQ(arena::MappedBytes(), lasting_bytes.value_or(arena::MappedBytes()));
    lasting_bytes = arena::MappedBytes();
  }
}

}  // namespace
}  // namespace seep
