// Tells whose code each frame is, and so which frames of a stack the user can act on.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "report/attribute/pools.h"
#include "report/model/frames.h"
#include "report/model/verdict.h"

namespace seep {

// Whose code a frame is. An earlier role is preferred as the name of a site.
enum class Role : uint8_t {
  kApplication,
  kLibrary,
  kJdk,
  kPlatform,   // libc, the C++ library, the JVM, and the JDK's means of allocating
  kAllocator,  // malloc and its plain wrappers, and gaps
};

// The stack of a series, with who is responsible for it.
struct Attribution {
  Stack stack;
  // The frames that could name a site, as positions in the stack, innermost first.
  std::vector<uint32_t> path;
  // The purpose, such as "JIT compiler", if the JVM allocated this for itself.
  std::string_view jvm_purpose;
  Kind kind = Kind::kMalloc;
  // The pool whose blocks or chunks these are, if any.
  const Pool* pool = nullptr;
  bool is_chunk = false;  // of a pool whose blocks are in other series

  // Returns the frame at that depth of the path, or null beyond its end.
  const Frame* PathFrame(size_t depth) const {
    return depth < path.size() ? stack[path[depth]] : nullptr;
  }
};

// Returns whether blocks with this stack are likely to be meant for one purpose. They are not if
// the code that decides is a script, which the stack does not show.
bool StackTellsKind(const Attribution& attribution);

class Roles {
 public:
  // `own_prefixes` are the user's packages or namespaces. Without them, all that is not known to be
  // a library is the application.
  Roles(const Frames& frames, std::vector<std::string> own_prefixes);

  Attribution Attribute(const Series& series) const;
  bool IsApplication(uint32_t frame_id) const { return roles_[frame_id] == Role::kApplication; }

  // Returns those of the user's prefixes that no frame has, which are probably mistyped.
  const std::vector<std::string>& unmatched() const { return unmatched_; }

 private:
  std::vector<Role> RolesOf(const Stack& stack) const;
  std::string_view JvmPurpose(const Stack& stack, const std::string& thread) const;

  const Frames& frames_;
  std::vector<std::string> unmatched_;
  std::vector<Role> roles_;
  std::vector<std::string_view> purposes_;
};

}  // namespace seep
