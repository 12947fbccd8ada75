// A profile's stacks as a report shows them. An inlined function is a frame of its own, and frames
// with the same function, module, file and line are one object.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "report/model/flat_map.h"
#include "report/model/profile.h"

namespace seep {

struct Frame {
  FrameKind kind = FrameKind::kNative;
  std::string function;  // shortened for reading, or "module+0xoffset"
  std::string file;
  int line = 0;
  std::string module;  // a path
  // The module's name as the user knows it. A program may be a link to a file of another name.
  std::string module_name;
  const ModuleFile* module_file = nullptr;
  bool is_named = true;
  bool is_inlined = false;
  bool is_own = false;       // the application's, as opposed to a library's
  uint32_t function_id = 0;  // shared by the frames of one function

  // Returns "function (file:line)", without the file's folder.
  std::string Describe() const;
  bool IsInJvm() const { return module.ends_with("/libjvm.so"); }
};

using Stack = std::vector<const Frame*>;  // leaf first

// Returns whether the function has a name such as "pool_alloc". That is no proof, but suggests that
// its caller matters more.
bool SoundsLikeAllocator(const Frame& frame);

// Returns whether the stack passes through Java code, even if its Java frames are missing.
bool ReachesJava(const Stack& stack);

// Owns all the frames of a profile. Stacks point into it.
class Frames {
 public:
  explicit Frames(const Profile& profile);
  Frames(const Frames&) = delete;
  Frames& operator=(const Frames&) = delete;

  Stack StackOf(const Series& series) const;

  void MarkAsOwn(uint32_t id) { frames_[id].is_own = true; }

  const std::vector<Frame>& all() const { return frames_; }
  uint32_t IdOf(const Frame& frame) const { return static_cast<uint32_t>(&frame - frames_.data()); }

 private:
  const Profile& profile_;
  std::vector<Frame> frames_;
  std::vector<std::vector<uint32_t>> frames_of_location_;
  // Maps an address in a function without a name to the frame of that function's start. Periodic
  // samples spread over a function's instructions, and this adds them up.
  FlatMap<uint32_t, uint32_t> function_of_location_;
};

// Returns the last part of a path.
std::string FileName(const std::string& path);

}  // namespace seep
