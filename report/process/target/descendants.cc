#include "report/process/target/descendants.h"

#include <algorithm>
#include <ctime>

namespace seep {
namespace {

constexpr double kShortestRest = 0.25;
constexpr double kStartUpSeconds = 0.4;
// What a helper has gained in a shorter life than this, it has given back by ending.
constexpr double kShortLifeSeconds = 10;
constexpr size_t kMostGrown = 100;
// Many workers that each gain a little are as bad as one that gains much.
constexpr double kLeastOwnGrowth = UnrecordedChildren::kLeastGrowth / 8;

void KeepLargest(std::vector<UnrecordedChildren::Grown>& grown) {
  std::ranges::stable_sort(grown, std::greater{}, [](const UnrecordedChildren::Grown& child) {
    return child.last_bytes - child.first_bytes;
  });
  grown.resize(std::min(grown.size(), kMostGrown));
}

}  // namespace

Descendants::Descendants(const Target& root, bool is_young)
    : root_(root.pid()), has_looked_(is_young) {
  Update();
}

double Descendants::seconds() const {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
}

// The kernel's lists of children are by thread, and a JVM may have thousands of those.
void Descendants::FindNew(const std::vector<int>& pids) {
  std::erase_if(strangers_, [&](int pid) { return !std::ranges::binary_search(pids, pid); });
  std::multimap<int, Member> by_parent;
  for (const int pid : pids) {
    if (pid == root_ || pid == getpid() || members_.contains(pid) || !strangers_.insert(pid).second)
      continue;
    const Target::Stat stat = Target(pid).ReadStat();
    by_parent.emplace(stat.parent,
                      Member{.target = Target(pid), .stat = stat, .found_seconds = seconds()});
  }
  std::vector<int> parents{root_};
  for (const auto& [pid, member] : members_) parents.push_back(pid);
  while (!parents.empty()) {
    const int parent = parents.back();
    parents.pop_back();
    while (auto child = by_parent.extract(parent)) {
      const int pid = parents.emplace_back(child.mapped().target.pid());
      strangers_.erase(pid);
      members_.emplace(pid, std::move(child.mapped()));
    }
  }
}

void Descendants::Measure(Member& member, double now) const {
  const Target::Status status = member.target.ReadStatus();
  // A process that is ending has given its memory back.
  if (status.private_kib == 0) return;
  member.inner_pid = status.inner_pid;
  member.name = member.target.Title();
  if (member.name.empty()) member.name = member.target.ProgramName();
  member.seen_seconds = now;
  member.private_bytes = static_cast<double>(status.private_kib) * 1024;
  if (!member.first && (!has_looked_ || now >= member.found_seconds + kStartUpSeconds))
    member.first = {now, member.private_bytes};
}

std::optional<UnrecordedChildren::Grown> Descendants::GrowthOf(const Member& member) const {
  if (member.is_recorded || !member.first ||
      member.private_bytes - member.first->second < kLeastOwnGrowth) {
    return std::nullopt;
  }
  return {{member.target.pid(), member.name, member.first->second, member.private_bytes,
           member.seen_seconds - member.first->first}};
}

void Descendants::Update() {
  FindNew(AllPids());
  const double now = seconds();
  for (auto entry = members_.begin(); entry != members_.end();) {
    Member& member = entry->second;
    const Target::Stat stat = member.target.ReadStat();
    if (stat.start_ticks == member.stat.start_ticks && member.target.IsAlive()) {
      member.stat = stat;
      Measure(member, now);
      ++entry;
      continue;
    }
    const auto grown = GrowthOf(member);
    if (grown && grown->seconds >= std::min(kShortLifeSeconds, now / 4)) ended_.push_back(*grown);
    strangers_.insert(entry->first);
    entry = members_.erase(entry);
  }
  KeepLargest(ended_);
  has_looked_ = true;
}

// Looking takes at most a fiftieth of a CPU, however many processes there are.
bool Descendants::Poll(std::chrono::duration<double> longest_rest) {
  const double start = seconds();
  if (start < due_seconds_) return false;
  const std::clock_t before = std::clock();
  Update();
  const double cost = static_cast<double>(std::clock() - before) / CLOCKS_PER_SEC;
  due_seconds_ = start + std::max(50 * cost, std::min(std::max(start / 32, 0.8 * kShortestRest),
                                                      longest_rest.count()));
  return true;
}

UnrecordedChildren Descendants::Unrecorded() const {
  UnrecordedChildren children{.grown = ended_};
  std::erase_if(children.grown, [this](const UnrecordedChildren::Grown& child) {
    return child.seconds < std::min(kShortLifeSeconds, seconds() / 4);
  });
  const size_t ended = children.count = children.grown.size();
  for (const auto& [pid, member] : members_) {
    children.count += member.is_recorded ? 0 : 1;
    if (const auto grown = GrowthOf(member)) children.grown.push_back(*grown);
  }
  KeepLargest(children.grown);
  double gained = 0;
  for (const UnrecordedChildren::Grown& child : children.grown)
    gained += child.last_bytes - child.first_bytes;
  if (gained < UnrecordedChildren::kLeastGrowth) {
    children.count -= ended;
    children.grown.clear();
  }
  return children;
}

}  // namespace seep
