// Builds a profile from other profilers' files, each of which is a snapshot of one time.
#pragma once

#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "report/model/flat_map.h"
#include "report/model/profile.h"

namespace seep {

class ImportBuilder {
 public:
  struct SeriesAmounts {
    uint32_t series = 0;
    Amount live;
    Amount allocated;
  };
  struct Snapshot {
    std::string file;
    double seconds = 0;
    std::vector<SeriesAmounts> amounts;  // a series may be there more than once
  };

  explicit ImportBuilder(std::string noun);

  Profile& profile() { return profile_; }

  // Says that the file has only this event, and nothing that is live.
  void CountOnly(Event event);

  // Returns the index of the module, which it adds if it is new. An empty path stands for code that
  // is in no file.
  size_t ModuleAt(const std::string& path, const std::string& build_id = "");
  uint32_t LocationAt(size_t module, uint64_t offset);
  uint32_t AddLocation(Location location);
  // Returns the index of the series, which it adds if it is new. `locations` begin with the leaf.
  uint32_t SeriesOf(std::span<const uint32_t> locations, std::string_view thread,
                    Resource resource = Resource::kMalloc);

  // Returns the profile, with one tick for each snapshot. They must be in time order. Call it once.
  Profile Finish(std::vector<Snapshot> snapshots);

 private:
  uint32_t NodeOf(uint32_t parent, uint32_t location);
  void Append(uint32_t tick, std::vector<SeriesAmounts> amounts);

  Profile profile_;
  size_t name_bytes_ = 0;
  std::map<std::pair<std::string, std::string>, size_t> modules_;
  std::vector<FlatMap<uint64_t, uint32_t>> locations_;  // by module
  // The first child of each node. Most nodes have only one, and so need no entry in the map below.
  std::vector<uint32_t> first_children_;
  FlatMap<uint64_t, uint32_t> other_children_;
  std::map<std::string, uint32_t, std::less<>> threads_;
  FlatMap<uint64_t, uint32_t> series_;
  std::optional<uint32_t> no_stack_;
};

// Returns the total that `bytes` in `blocks` sampled blocks stand for, at a mean of `interval`
// bytes between samples.
Amount ScaleSamples(double blocks, double bytes, double interval);

}  // namespace seep
