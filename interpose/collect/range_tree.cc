#include "interpose/collect/range_tree.h"

#include "interpose/base/hash.h"

namespace seep {
namespace {

bool Outranks(uint32_t node, uint32_t other) {
  const auto priority = [](uint64_t number) { return Mix(0, number * 0xd6e8feb86659fd93); };
  return priority(node) > priority(other);
}

}  // namespace

Range* RangeTree::FirstEndingAfter(uintptr_t address) const {
  Range* first = nullptr;
  for (uint32_t number = root_; number != 0;) {
    Node& node = At(number);
    if (node.range.end > address) first = &node.range;
    number = node.range.end > address ? node.left : node.right;
  }
  return first;
}

bool RangeTree::Insert(const Range& range) {
  if (unused_ == 0) {
    if (!nodes_.Append({})) return false;
    unused_ = nodes_.size();
  }
  const uint32_t fresh = unused_;
  unused_ = At(fresh).left;
  At(fresh).range = range;

  uint32_t* link = &root_;
  while (*link != 0 && Outranks(*link, fresh)) {
    link = range.start < At(*link).range.start ? &At(*link).left : &At(*link).right;
  }
  // What hung there is split into the new node's two subtrees.
  uint32_t* lower = &At(fresh).left;
  uint32_t* higher = &At(fresh).right;
  for (uint32_t rest = *link; rest != 0;) {
    const bool is_lower = At(rest).range.start < range.start;
    uint32_t*& side = is_lower ? lower : higher;
    *side = rest;
    side = is_lower ? &At(rest).right : &At(rest).left;
    rest = *side;
  }
  *lower = *higher = 0;
  *link = fresh;
  return true;
}

void RangeTree::Erase(uintptr_t start) {
  uint32_t* link = &root_;
  while (At(*link).range.start != start) {
    link = start < At(*link).range.start ? &At(*link).left : &At(*link).right;
  }
  const uint32_t erased = *link;
  uint32_t lower = At(erased).left;
  uint32_t higher = At(erased).right;
  while (lower != 0 && higher != 0) {
    const bool lower_leads = Outranks(lower, higher);
    uint32_t& leader = lower_leads ? lower : higher;
    *link = leader;
    link = lower_leads ? &At(leader).right : &At(leader).left;
    leader = *link;
  }
  *link = lower | higher;
  At(erased).left = unused_;
  unused_ = erased;
}

}  // namespace seep
