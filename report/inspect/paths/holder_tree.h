// The paths from roots to memory, as a tree. Millions of blocks share a few paths, because a path
// has types and not objects, and because it names no type twice.
#pragma once

#include <string>
#include <vector>

#include "report/model/flat_map.h"
#include "report/model/inspection.h"

namespace seep {

// The root above the globals of libjvm.so, and above its classes and compiled code.
inline constexpr std::string_view kJvmRoot = "the JVM's own data";

class HolderTree {
 public:
  using Id = uint32_t;
  using Name = uint32_t;
  static constexpr Id kNone = 0;
  static constexpr Name kNoName = 0;

  HolderTree();

  Name Intern(const std::string& name);
  // The root of lost blocks has no name.
  Id Root(Holder::Root root, const std::string& name);
  // Returns the path that goes on through `name`. kNoName leaves it as it is.
  Id Step(Id path, Name name, bool is_java = false);

  Holder::Root RootOf(Id path) const { return nodes_[path].root; }
  bool IsGarbage(Id path) const { return RootOf(path) == Holder::Root::kGarbage; }
  const std::string& RootName(Id path) const;
  // Returns the Java class or field at which the path ends, or kNoName.
  Name JavaOwner(Id path) const { return nodes_[path].is_java ? nodes_[path].name : kNoName; }
  const std::string& TextOf(Name name) const { return names_[name]; }
  Holder Describe(Id path) const;

 private:
  struct Node {
    Id parent = kNone;
    Name name = kNoName;
    Holder::Root root = Holder::Root::kUnknown;
    uint8_t depth = 0;
    bool is_java = false;
  };

  Id Child(Id parent, Name name, bool is_java);

  std::vector<Node> nodes_;
  std::vector<std::string> names_;
  FlatMap<std::string, Name> name_ids_;
  FlatMap<uint64_t, Id> roots_;
  FlatMap<uint64_t, Id> children_;
};

// Returns a name for the threads of one pool, such as `the thread "worker-N"`.
std::string ThreadRootName(const std::string& thread);

}  // namespace seep
