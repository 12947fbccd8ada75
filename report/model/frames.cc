#include "report/model/frames.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "report/model/short_name.h"

namespace seep {
namespace {

Frame MakeFrame(const Profile& profile, const Location& location, const SourcePosition& position) {
  Frame frame{location.kind, position.function, position.file, position.line};
  if (location.kind != FrameKind::kNative) return frame;
  const ModuleFile& module = profile.modules[location.module];
  frame.module = module.path;
  frame.module_file = &module;
  frame.module_name = module.is_program && !profile.process.program.empty()
                          ? profile.process.program
                          : FileName(module.path);
  frame.is_named = !position.function.empty();
  if (!frame.is_named) {
    frame.function = fmt::format("{}{}{:#x}", FileName(frame.module),
                                 frame.module.empty() ? "" : "+", location.address);
  } else if (!location.is_verbatim) {
    frame.function = ShortName(position.function);
  }
  if (location.is_lock) return {FrameKind::kClass, frame.function};
  return frame;
}

}  // namespace

bool SoundsLikeAllocator(const Frame& frame) {
  std::string name = frame.function.substr(frame.function.find_last_of(".:") + 1);
  std::ranges::transform(name, name.begin(), [](unsigned char c) { return std::tolower(c); });
  return name.find("alloc") != std::string::npos || name.find("mmap") != std::string::npos ||
         name.ends_with("dup");
}

bool ReachesJava(const Stack& stack) {
  return std::ranges::count(stack, FrameKind::kJava, &Frame::kind) > 0 ||
         stack.back()->function == kJavaNotWalkedName;
}

std::string FileName(const std::string& path) { return path.substr(path.rfind('/') + 1); }

std::string Frame::Describe() const {
  if (file.empty()) {
    if (kind == FrameKind::kJava && line > 0) return fmt::format("{} (line {})", function, line);
    return module.empty() || !is_named ? function : fmt::format("{} ({})", function, module_name);
  }
  if (line == 0) return fmt::format("{} ({})", function, FileName(file));
  return fmt::format("{} ({}:{})", function, FileName(file), line);
}

Frames::Frames(const Profile& profile) : profile_(profile) {
  FlatMap<uint64_t, uint32_t> frame_ids;
  FlatMap<std::string, uint32_t> function_ids;
  const std::vector<SourcePosition> unknown(1);
  const auto add = [&](const Location& location) {
    std::vector<uint32_t> ids;
    const auto& positions = location.positions.empty() ? unknown : location.positions;
    for (const SourcePosition& position : positions) {
      Frame frame = MakeFrame(profile, location, position);
      frame.is_inlined = &position != &positions.back();
      // Static functions of one name in two files are two functions.
      const std::string function =
          fmt::format("{}\n{}\n{}", frame.function, frame.module, frame.file);
      frame.function_id = function_ids.try_emplace(function, function_ids.size()).first->second;
      const uint64_t line = uint64_t{frame.function_id} << 32 | static_cast<uint32_t>(frame.line);
      const auto [entry, added] = frame_ids.try_emplace(line, frames_.size());
      if (added) frames_.push_back(std::move(frame));
      ids.push_back(entry->second);
    }
    return ids;
  };
  frames_.reserve(profile.locations.size());
  for (const Location& location : profile.locations) {
    if (location.offset_in_function != 0) {
      const uint64_t start = location.address - location.offset_in_function;
      function_of_location_[frames_of_location_.size()] =
          add({location.kind, location.module, start})[0];
    }
    frames_of_location_.push_back(add(location));
  }
}

Stack Frames::StackOf(const Series& series) const {
  const bool is_periodic = InfoOf(EventOf(series.resource)).is_periodic;
  Stack stack;
  for (uint32_t node = series.leaf; node != StackNode::kNone; node = profile_.nodes[node].parent) {
    const uint32_t location = profile_.nodes[node].location;
    // A lock that has a name needs no type.
    if (!stack.empty() && profile_.locations[location].kind == FrameKind::kClass) continue;
    if (is_periodic && function_of_location_.contains(location)) {
      stack.push_back(&frames_[function_of_location_.at(location)]);
      continue;
    }
    for (const uint32_t id : frames_of_location_[location]) stack.push_back(&frames_[id]);
  }
  return stack;
}

}  // namespace seep
