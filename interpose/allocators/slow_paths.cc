#include "interpose/allocators/slow_paths.h"

#include <unistd.h>

#include "interpose/collect/sampler.h"
#include "interpose/session/current_session.h"
#include "interpose/session/worker.h"

namespace seep::slow_paths {
namespace {

uintptr_t AddressOf(void* block) { return reinterpret_cast<uintptr_t>(block); }

// Most blocks that pass the filter are not sampled. They are turned away here, with no shared
// write.
bool IsSampled(void* block) {
  return block != nullptr && !ReentryGuard::Inside() && current_session::IsRecording() &&
         live_blocks.Contains(AddressOf(block));
}

bool BelongsTo(const SessionRef& session, const ResizedBlock& resized) {
  return session && session->collector.generation == resized.generation;
}

// Returns false if no recording wants the sample.
bool Sample(uint32_t entry_point, void* address, size_t size,
            const std::optional<ResizedBlock>& replaced) {
  const SessionRef session(SessionRef::kMemory);
  if (!session) return false;
  const bool replaces = replaced && BelongsTo(session, *replaced);
  session->collector.spare_stacks.RunWithRoom([&] {
    session->heap.CountdownExpired(entry_point, AddressOf(address), size,
                                   replaces ? &replaced->block : nullptr);
  });
  return true;
}

}  // namespace

void CountdownExpired(uint32_t entry_point, void* address, size_t size,
                      const std::optional<ResizedBlock>& replaced) {
  Sampler& sampler = thread_sampler;
  ++sampler.expiries;
  if (ReentryGuard::Inside()) return;

  worker.OfferSliceForTicks();
  // The second offer is for a sudden growth, after which the host may fall idle or be killed.
  if (Sample(entry_point, address, size, replaced)) return worker.OfferSlice();
  if (replaced) FinishResize(*replaced);
  // Until libc has set itself up no recording can begin, and the next allocation must try again.
  if (environ != nullptr) sampler.Pause();
}

void Free(void* address) {
  if (!IsSampled(address)) return;
  worker.OfferSlice();
  if (const SessionRef session{SessionRef::kRecording}) session->heap.Free(AddressOf(address));
}

std::optional<ResizedBlock> BeginResize(void* address) {
  if (!IsSampled(address)) return std::nullopt;
  const SessionRef session;
  const std::optional<Block> block =
      session ? session->heap.BeginResize(AddressOf(address)) : std::nullopt;
  return block ? std::optional(ResizedBlock{*block, session->collector.generation}) : std::nullopt;
}

void FinishResize(const ResizedBlock& resized) {
  if (const SessionRef session; BelongsTo(session, resized))
    session->heap.FinishResize(resized.block);
}

void CancelResize(void* address, const ResizedBlock& resized) {
  if (const SessionRef session; BelongsTo(session, resized)) {
    session->heap.CancelResize(AddressOf(address), resized.block);
  }
}

}  // namespace seep::slow_paths
