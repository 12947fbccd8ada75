#include "report/attribute/pools.h"

#include <algorithm>
#include <set>
#include <span>

namespace seep {
namespace {

bool TakesChunks(const Pool& pool, const Frame& frame) {
  return std::ranges::any_of(pool.functions, [&](std::string_view function) {
    return !function.empty() &&
           (frame.kind == FrameKind::kJava ? frame.function.find(function) != std::string::npos
                                           : frame.function.starts_with(function));
  });
}

}  // namespace

const Pool* Pools::OfEntry(std::string_view entry) {
  const auto* pool = std::ranges::find_if(kPools, [entry](const Pool& each) {
    return std::ranges::any_of(each.entries, [entry](std::string_view beginning) {
      return !beginning.empty() && entry.starts_with(beginning);
    });
  });
  return pool == kPools.end() ? kOwnPool : pool;
}

Pools::Pools(const Profile& profile, const Frames& frames) : profile_(profile), frames_(frames) {
  // The program's own pool is known by the functions that --pool names, or that use the macros.
  std::set<std::string_view> own_functions;
  for (const Series& series : profile.series) {
    if (series.resource != Resource::kPool || series.points.empty()) continue;
    const Stack stack = frames.StackOf(series);
    if (stack[0]->kind == FrameKind::kGap) continue;
    const Pool* pool = OfEntry(stack[0]->function);
    is_seen_[pool - kPools.data()] = true;
    const bool is_annotated = stack[0]->function == format::kAnnotatedEntry && stack.size() > 1;
    if (pool == kOwnPool) own_functions.insert(stack[is_annotated ? 1 : 0]->function);
    if (pool == kPmrPool || (pool == kOwnPool && !is_annotated))
      by_call_[profile.nodes[series.leaf].parent] = pool;
  }
  for (const std::string& entry : profile.pool_entries) {
    if (const Pool* pool = OfEntry(entry); pool != kOwnPool) is_seen_[pool - kPools.data()] = true;
  }
  for (const Frame& frame : frames.all()) {
    const auto* pool =
        std::ranges::find_if(kPools, [&](const Pool& each) { return TakesChunks(each, frame); });
    by_frame_.push_back(pool != kPools.end()                     ? pool
                        : own_functions.contains(frame.function) ? kOwnPool
                                                                 : nullptr);
  }
}

const Pool* Pools::OfChunks(const Series& series, const Stack& stack) const {
  const bool is_pooled = series.resource == Resource::kPool;
  if (!is_pooled && series.resource != Resource::kMalloc && series.resource != Resource::kMapping &&
      series.resource != Resource::kFile)
    return nullptr;
  const auto parent_of = [this](uint32_t node) {
    return node == StackNode::kNone ? node : profile_.nodes[node].parent;
  };
  for (uint32_t node = parent_of(is_pooled ? parent_of(series.leaf) : series.leaf);
       !by_call_.empty() && node != StackNode::kNone; node = parent_of(node)) {
    if (by_call_.contains(node)) return by_call_.at(node);
  }
  for (const Frame* frame : std::span(stack).subspan(1)) {
    const Pool* pool = by_frame_[frames_.IdOf(*frame)];
    // The stack of a block may pass through its own pool. What Java code allocates within a pool,
    // such as a JNI reference, is no chunk of it.
    const bool may_be_chunk =
        !is_pooled || (frame->kind == FrameKind::kNative &&
                       (pool != kOwnPool || OfEntry(stack[0]->function) != pool));
    if (pool != nullptr && may_be_chunk) return pool;
  }
  return series.holds_pooled_blocks && IsSeen(*kOwnPool) ? kOwnPool : nullptr;
}

}  // namespace seep
