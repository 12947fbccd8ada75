#include "report/inspect/image/area_map.h"

namespace seep {

void AreaMap::Claim(const AddressRange& range, Breakdown::Part part) {
  for (AddressRange piece : Unclaimed(range.Within({0, kAddressLimit}))) {
    const auto below = areas_.find(piece.start);
    if (below != areas_.end() && below->second.part == part) {
      piece.start = below->second.start;
      areas_.erase(below);
    }
    const auto above = areas_.upper_bound(piece.end);
    if (above != areas_.end() && above->second.start == piece.end && above->second.part == part) {
      above->second.start = piece.start;
    } else {
      areas_[piece.end] = {piece, part};
    }
  }
}

std::vector<AddressRange> AreaMap::Unclaimed(const AddressRange& range) const {
  std::vector<AddressRange> pieces;
  uint64_t at = range.start;
  for (auto area = areas_.upper_bound(at); area != areas_.end() && area->second.start < range.end;
       ++area) {
    if (at < area->second.start) pieces.push_back({at, area->second.start});
    at = area->second.end;
  }
  if (at < range.end) pieces.push_back({at, range.end});
  return pieces;
}

std::vector<AddressRange> AreaMap::UnclaimedAnonymous() const {
  std::vector<AddressRange> pieces;
  for (const Region& region : image_.regions()) {
    if (!region.IsAnonymous()) continue;
    for (const AddressRange& piece : Unclaimed(region)) {
      // One mapping is listed as several once its parts differ, as after madvise.
      if (!pieces.empty() && pieces.back().end == piece.start) {
        pieces.back().end = piece.end;
      } else {
        pieces.push_back(piece);
      }
    }
  }
  return pieces;
}

std::vector<AddressRange> AreaMap::ClaimedAs(Breakdown::Part part) const {
  std::vector<AddressRange> ranges;
  for (const auto& [end, area] : areas_) {
    if (area.part == part) ranges.push_back(area);
  }
  return ranges;
}

Breakdown AreaMap::Measure() const {
  Breakdown breakdown;
  for (const Region& region : image_.regions()) {
    // The shared page of zeroes is present but not resident, so the kernel's count is the bound.
    uint64_t left = region.resident;
    for (auto area = areas_.upper_bound(region.start);
         area != areas_.end() && area->second.start < region.end; ++area) {
      const uint64_t bytes = std::min(left, image_.ResidentBytes(area->second.Within(region)));
      breakdown.parts[area->second.part] += static_cast<int64_t>(bytes);
      left -= bytes;
    }
    const bool is_in_memory = region.path.ends_with(" (deleted)") ||
                              region.path.starts_with("/dev/shm/") || !region.HasFile();
    const Breakdown::Part part = region.is_shared && is_in_memory ? Breakdown::kSharedMemory
                                 : region.HasFile()               ? Breakdown::kMappedFiles
                                                                  : Breakdown::kAnonymousMappings;
    breakdown.parts[part] += static_cast<int64_t>(left);
    breakdown.resident += static_cast<int64_t>(region.resident);
  }
  return breakdown;
}

}  // namespace seep
