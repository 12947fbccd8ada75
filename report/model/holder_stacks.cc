#include "report/model/holder_stacks.h"

#include <map>

namespace seep {
namespace {

std::string LeafName(const BlockGroup& group, const Holder& holder) {
  const bool is_lost = holder.root == Holder::Root::kLost || holder.path.empty();
  return GroupName(group) + (is_lost ? ", lost" : ", held by " + holder.path[0]);
}

Resource ResourceOf(const BlockGroup& group) {
  return group.IsInMalloc()                             ? Resource::kMalloc
         : group.form == BlockGroup::Form::kMappedFiles ? Resource::kFile
                                                        : Resource::kMapping;
}

}  // namespace

void AddHolderStacks(Profile& profile) {
  profile.modules.emplace_back();
  std::map<std::string, uint32_t> locations;
  std::map<std::pair<uint32_t, uint32_t>, uint32_t> nodes;
  const auto add_node = [&](uint32_t parent, const std::string& name) {
    const auto [location, is_new] = locations.try_emplace(name, profile.locations.size());
    if (is_new) {
      profile.locations.push_back(
          {FrameKind::kNative, profile.modules.size() - 1, location->second, {{name}}, true});
    }
    const auto [node, added] = nodes.try_emplace({parent, location->second}, profile.nodes.size());
    if (added) profile.nodes.push_back({parent, location->second});
    return node->second;
  };
  for (const BlockGroup& group : profile.inspection->groups) {
    for (const Holding& holding : group.holdings) {
      const Holder& holder = holding.holder;
      uint32_t node = StackNode::kNone;
      if (holder.root == Holder::Root::kLost) node = add_node(node, "[lost]");
      for (const std::string& step : holder.path) node = add_node(node, step);
      const Amount amount{holding.bytes, holding.blocks};
      profile.series.push_back(
          {add_node(node, LeafName(group, holder)), "", ResourceOf(group), {{0, amount, amount}}});
    }
  }
}

}  // namespace seep
