#include "report/attribute/imported_stacks.h"

#include <algorithm>

#include "report/attribute/known_code.h"
#include "report/model/frames.h"
#include "report/model/prefixes.h"
#include "report/model/short_name.h"

namespace seep {
namespace {

// An allocator has at most this many frames. The limit is for one that is linked in, and so has no
// module to go by.
constexpr size_t kDeepestInAllocator = 12;

enum class Place : uint8_t { kOutside, kInAllocator, kEntryPoint };

Place PlaceOf(const Profile& profile, const Location& location) {
  if (location.kind != FrameKind::kNative || !profile.HasMemory()) return Place::kOutside;
  const std::string name =
      location.positions.empty() ? "" : ShortName(location.positions.back().function);
  for (const std::string_view prefix : known::kEntryPointPrefixes) {
    if (name.starts_with(prefix) &&
        std::ranges::count(known::kEntryPoints, std::string_view(name).substr(prefix.size())) > 0) {
      return Place::kEntryPoint;
    }
  }
  const std::string module = FileName(profile.modules[location.module].path);
  const bool is_inside = name.find("prof_backtrace") != std::string::npos ||
                         name.ends_with("malloc_default") || name.ends_with("prof_tctx_create") ||
                         StartsWithAny(module, known::kAllocatorModules);
  return is_inside ? Place::kInAllocator : Place::kOutside;
}

}  // namespace

void NormalizeImportedStacks(Profile& profile) {
  std::vector<Place> places;
  size_t without_file = 0;
  for (Location& location : profile.locations) {
    if (places.emplace_back(PlaceOf(profile, location)) == Place::kEntryPoint) {
      location = {FrameKind::kEntryPoint, 0, 0, {{ShortName(location.positions.back().function)}}};
    }
    if (location.positions.empty() && profile.modules[location.module].path.empty()) ++without_file;
  }
  for (Series& series : profile.series) {
    const bool begins_inside = places[profile.nodes[series.leaf].location] != Place::kOutside;
    uint32_t node = series.leaf;
    for (size_t depth = 0; begins_inside && depth < kDeepestInAllocator; ++depth) {
      const auto [parent, location] = profile.nodes[node];
      if (places[location] == Place::kEntryPoint) series.leaf = node;
      if (parent == StackNode::kNone || places[location] == Place::kEntryPoint) break;
      if (places[location] == Place::kInAllocator) series.leaf = parent;
      node = parent;
    }
  }
  if (without_file > 0) {
    profile.warnings.push_back(
        {"no_names",
         "Some frames lie in no file, and are shown as addresses. If they are a JIT's code, name "
         "them with --perf-map; a JVM writes the map on jcmd PID Compiler.perfmap."});
  }
}

}  // namespace seep
