#include "report/read/import/import_builder.h"

#include <algorithm>
#include <cmath>

#include "report/read/limits.h"

namespace seep {
namespace {

uint64_t Pair(uint32_t first, uint32_t second) { return uint64_t{first} << 32 | second; }

// Fills in the allocated amounts of a series whose files have only the live ones. The analysis
// needs to know which samples two moments share. A stack that never shrinks is taken to keep its
// samples, and any other to replace them all whenever it changes.
void InferAllocated(Series& series) {
  const bool never_shrinks = std::ranges::is_sorted(
      series.points, {}, [](const Series::Point& point) { return point.live.value; });
  Series::Point previous;
  for (Series::Point& point : series.points) {
    point.allocated = previous.allocated;
    point.allocated += {std::max(0.0, point.live.value - previous.live.value),
                        std::max(0.0, point.live.count - previous.live.count),
                        point.live.variance - (never_shrinks ? previous.live.variance : 0)};
    previous = point;
  }
}

}  // namespace

Amount ScaleSamples(double blocks, double bytes, double interval) {
  if (blocks == 0 || bytes == 0 || interval <= 1) return {bytes, blocks};
  const double size = bytes / blocks;
  const double chance = -std::expm1(-size / interval);
  return {bytes / chance, blocks / chance, bytes * size * (1 - chance) / (chance * chance)};
}

ImportBuilder::ImportBuilder(std::string noun) { profile_.import = Import{std::move(noun)}; }

void ImportBuilder::CountOnly(Event event) {
  profile_.events = EventSet::Of(event);
  profile_.import->has_live = false;
  profile_.import->has_allocated = true;
}

size_t ImportBuilder::ModuleAt(const std::string& path, const std::string& build_id) {
  const auto [entry, added] = modules_.try_emplace({path, build_id}, profile_.modules.size());
  if (added) {
    profile_.modules.push_back({.path = path, .build_id = build_id, .has_file_offsets = true});
    locations_.emplace_back();
    kModuleLimit.Check(modules_.size());
  }
  return entry->second;
}

uint32_t ImportBuilder::AddLocation(Location location) {
  for (const SourcePosition& position : location.positions) {
    kNameBytesLimit.Check(name_bytes_ +=
                          sizeof position + position.function.size() + position.file.size());
  }
  profile_.locations.push_back(std::move(location));
  kNameLimit.Check(profile_.locations.size());
  return profile_.locations.size() - 1;
}

uint32_t ImportBuilder::LocationAt(size_t module, uint64_t offset) {
  const auto [entry, added] = locations_[module].try_emplace(offset, profile_.locations.size());
  if (added) AddLocation({FrameKind::kNative, module, offset});
  return entry->second;
}

uint32_t ImportBuilder::NodeOf(uint32_t parent, uint32_t location) {
  const auto next = static_cast<uint32_t>(profile_.nodes.size());
  uint32_t node = parent == StackNode::kNone ? parent : first_children_[parent];
  if (parent != StackNode::kNone && node == StackNode::kNone) {
    node = first_children_[parent] = next;
  } else if (node == StackNode::kNone || profile_.nodes[node].location != location) {
    node = other_children_.try_emplace(Pair(parent, location), next).first->second;
  }
  if (node == next) {
    profile_.nodes.push_back({parent, location});
    first_children_.push_back(StackNode::kNone);
    kNodeLimit.Check(profile_.nodes.size());
  }
  return node;
}

uint32_t ImportBuilder::SeriesOf(std::span<const uint32_t> locations, std::string_view thread,
                                 Resource resource) {
  uint32_t node = StackNode::kNone;
  for (size_t at = locations.size(); at-- > 0;) node = NodeOf(node, locations[at]);
  if (locations.empty()) {
    if (!no_stack_) no_stack_ = AddLocation({FrameKind::kGap, 0, 0, {{"[no stack]"}}});
    node = NodeOf(node, *no_stack_);
  }
  auto known = threads_.find(thread);
  if (known == threads_.end()) known = threads_.emplace(thread, threads_.size()).first;
  const auto [entry, added] = series_.try_emplace(
      Pair(node, known->second * format::kResourceCount + static_cast<uint32_t>(resource)),
      series_.size());
  kStackLimit.Check(series_.size());
  kNameBytesLimit.Check(name_bytes_ += added ? thread.size() : 0);
  if (added) profile_.series.push_back({node, known->first, resource});
  return entry->second;
}

void ImportBuilder::Append(uint32_t tick, std::vector<SeriesAmounts> amounts) {
  std::ranges::sort(amounts, {}, &SeriesAmounts::series);
  auto next = amounts.begin();
  for (uint32_t index = 0; index < profile_.series.size(); ++index) {
    Series& series = profile_.series[index];
    const Series::Point previous = series.points.empty() ? Series::Point{} : series.points.back();
    Series::Point point{tick};
    for (; next != amounts.end() && next->series == index; ++next) {
      point.live += next->live;
      point.allocated += next->allocated;
    }
    if (point.allocated.value < previous.allocated.value) point.allocated = previous.allocated;
    if (point.live.value != previous.live.value || point.live.count != previous.live.count ||
        point.allocated.value != previous.allocated.value) {
      series.points.push_back(point);
    }
  }
}

Profile ImportBuilder::Finish(std::vector<Snapshot> snapshots) {
  Import& import = *profile_.import;
  profile_.path = snapshots.back().file;
  CheckExpandedSize(profile_);
  for (Snapshot& snapshot : snapshots) {
    if (import.files.empty() || !import.is_one_file) import.files.push_back(snapshot.file);
    Append(profile_.ticks.size(), std::move(snapshot.amounts));
    profile_.ticks.push_back({snapshot.seconds});
  }
  if (!import.has_allocated) std::ranges::for_each(profile_.series, InferAllocated);

  if (snapshots.size() == 1) profile_.snapshot_reason = import.noun;
  return std::move(profile_);
}

}  // namespace seep
