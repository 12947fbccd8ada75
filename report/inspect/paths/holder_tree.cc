#include "report/inspect/paths/holder_tree.h"

#include <algorithm>

namespace seep {
namespace {

// A longer path keeps its start and its last step. So do new paths once there are too many.
constexpr uint8_t kDeepest = 14;
constexpr size_t kMostPaths = 1 << 20;
constexpr HolderTree::Name kGap = 1;

}  // namespace

HolderTree::HolderTree() : nodes_(1) {
  Intern("");
  Intern("…");
}

HolderTree::Name HolderTree::Intern(const std::string& name) {
  const auto [entry, added] = name_ids_.try_emplace(name, names_.size());
  if (added) names_.push_back(name);
  return entry->second;
}

HolderTree::Id HolderTree::Root(Holder::Root root, const std::string& name) {
  const Name id = Intern(name);
  const auto [entry, added] =
      roots_.try_emplace(uint64_t{id} << 32 | static_cast<uint32_t>(root), nodes_.size());
  if (added) nodes_.push_back({kNone, id, root, 0, root == Holder::Root::kJava});
  return entry->second;
}

HolderTree::Id HolderTree::Child(Id parent, Name name, bool is_java) {
  const auto [entry, added] = children_.try_emplace(uint64_t{parent} << 32 | name, nodes_.size());
  if (added) {
    const Node above = nodes_[parent];
    nodes_.push_back({parent, name, above.root, static_cast<uint8_t>(above.depth + 1), is_java});
  }
  return entry->second;
}

HolderTree::Id HolderTree::Step(Id path, Name name, bool is_java) {
  if (name == kNoName || nodes_[path].name == name) return path;
  const auto known = children_.find(uint64_t{path} << 32 | name);
  if (known != children_.end()) return known->second;
  Id root = path;
  for (; nodes_[root].parent != kNone; root = nodes_[root].parent) {
    if (nodes_[root].name == name) return root;
  }
  if (nodes_.size() >= kMostPaths) return Child(Child(root, kGap, false), name, is_java);
  if (nodes_[nodes_[path].parent].name == kGap) return Child(nodes_[path].parent, name, is_java);
  return Child(nodes_[path].depth + 2 >= kDeepest ? Child(path, kGap, false) : path, name, is_java);
}

const std::string& HolderTree::RootName(Id path) const {
  while (nodes_[path].parent != kNone) path = nodes_[path].parent;
  return names_[nodes_[path].name];
}

Holder HolderTree::Describe(Id path) const {
  Holder holder{nodes_[path].root};
  for (; path != kNone; path = nodes_[path].parent) {
    if (nodes_[path].name != kNoName) holder.path.push_back(names_[nodes_[path].name]);
  }
  std::ranges::reverse(holder.path);
  return holder;
}

std::string ThreadRootName(const std::string& thread) {
  if (thread.empty()) return "a thread";
  const size_t kept = thread.find_last_not_of("0123456789") + 1;
  return "the thread \"" + thread.substr(0, kept) + (kept < thread.size() ? "N\"" : "\"");
}

}  // namespace seep
