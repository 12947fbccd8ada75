#include "interpose/session/pool_calls.h"

#include "interpose/collect/sampler.h"
#include "interpose/session/current_session.h"
#include "interpose/session/worker.h"

namespace seep::pool_calls {
namespace {

[[gnu::always_inline]] inline bool IsSampled(uintptr_t key) {
  return pool_blocks.MayHold(key) && !ReentryGuard::Inside() && current_session::IsRecording() &&
         pool_blocks.Holds(key);
}

template <typename Change>
[[gnu::noinline]] void ChangeSamples(Change change) {
  worker.OfferSlice();
  if (const SessionRef session{SessionRef::kRecording}) change(session->pools);
}

[[gnu::noinline]] std::optional<uint32_t> CountdownExpired(size_t size) {
  if (ReentryGuard::Inside()) return std::nullopt;
  if (const SessionRef session{SessionRef::kMemory}) return session->heap.DrawForPool(size);
  thread_sampler.Pause();
  return std::nullopt;
}

}  // namespace

std::optional<uint32_t> Draw(size_t size) {
  if (size >= thread_sampler.countdown) [[unlikely]] {
    return CountdownExpired(size);
  }
  thread_sampler.countdown -= size;
  return std::nullopt;
}

void Record(const PoolSample& sample) {
  if (sample.address == 0) return;
  worker.OfferSlice();
  if (const SessionRef session{SessionRef::kMemory})
    session->collector.spare_stacks.RunWithRoom([&] { session->pools.Take(sample); });
}

void Take(const PoolSample& block) {
  if (block.address == 0) return;
  Return(std::nullopt, block.address);
  if (const std::optional<uint32_t> interval = Draw(block.size)) {
    PoolSample sample = block;
    sample.interval = *interval;
    Record(sample);
  }
}

void Return(std::optional<uintptr_t> pool, uintptr_t address) {
  if (address != 0 && IsSampled(address))
    ChangeSamples([=](PoolSource& pools) { pools.Return(pool, address); });
}

void Reset(uintptr_t pool) {
  if (IsSampled(PoolBlocks::HeadOf(pool)))
    ChangeSamples([=](PoolSource& pools) { pools.Reset(pool); });
}

}  // namespace seep::pool_calls
