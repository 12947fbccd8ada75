#include "report/read/limits.h"

#include <algorithm>

#include "report/model/error.h"

namespace seep {

void Limit::Refuse(const std::string& file) const {
  throw Error("{} holds more than {} {}, which is the limit", file,
              FormatCount(static_cast<double>(most)), noun);
}

void CheckExpandedSize(const Profile& profile) {
  std::vector<size_t> depths;
  depths.reserve(profile.nodes.size());
  for (const auto& [parent, location] : profile.nodes) {
    const size_t own = std::max<size_t>(1, profile.locations[location].positions.size());
    depths.push_back(own + (parent == StackNode::kNone ? 0 : depths[parent]));
  }
  size_t frames = 0;
  for (const Series& series : profile.series) frames += depths[series.leaf];
  if (frames > kFrameLimit.most) kFrameLimit.Refuse(profile.path);

  size_t bytes = 0;
  for (const Location& location : profile.locations) {
    if (location.kind != FrameKind::kNative) continue;
    bytes += std::max<size_t>(1, location.positions.size()) *
             profile.modules[location.module].path.size();
  }
  if (bytes > kNameBytesLimit.most) kNameBytesLimit.Refuse(profile.path);
}

}  // namespace seep
