// The classes that a JVM has loaded, with what tracing their objects needs.
#pragma once

#include <deque>

#include "report/inspect/java_heap/field_tables.h"
#include "report/inspect/java_heap/object_layout.h"
#include "report/model/flat_map.h"

namespace seep {

struct JavaClass {
  enum class Shape { kInstance, kReferenceArray, kLongArray, kOtherArray };
  // The classes of the JDK that tracing treats specially. Their subclasses inherit it.
  enum class Role {
    kPlain,
    kSoftReference,
    kWeakReference,
    kCleanUp,  // a phantom or final reference, which frees something once its referent is dead
    kMirror,
    kLoader,
    kThread,
    kBuffer,
    kStackChunk,  // the frames of a virtual thread that is not running
  };

  uint64_t address = 0;
  const JavaClass* super = nullptr;
  std::string name;  // as in "java/util/HashMap$Node"
  Shape shape = Shape::kInstance;
  Role role = Role::kPlain;
  uint32_t header_bytes = 0;  // of an array; for an instance, all its bytes
  uint64_t loader_data = 0;
  uint64_t mirror = 0;
  std::vector<JavaField> fields;  // its own
  // These have the inherited fields too, but not the referent of a reference.
  std::vector<uint32_t> references;
  std::vector<uint32_t> longs;
  uint32_t referent = 0;

  // Returns the name without its package, and without what differs between two lambdas.
  std::string SimpleName() const;
  bool IsOfJdk() const;
  // Returns whether it is the class of one of the loaders that the JVM starts with.
  bool IsBuiltInLoader() const;
};

class JavaClasses {
 public:
  JavaClasses(const VmTables& tables, const ObjectLayout& layout, RandomReader& memory);

  const std::deque<JavaClass>& all() const { return classes_; }
  // Returns the place in all() of the Klass at the address.
  std::optional<uint32_t> Find(uint64_t address) const {
    const auto found = places_.find(address);
    return found == places_.end() ? std::nullopt : std::optional(found->second);
  }
  // Returns the offset of an instance field, its own or inherited, or 0.
  uint32_t OffsetOf(const JavaClass& type, std::string_view field) const;
  std::string NameOf(const JavaField& field) const { return fields_.SymbolText(field.name); }

 private:
  void AddFields(JavaClass& type) const;

  FieldTables fields_;
  std::deque<JavaClass> classes_;  // a class follows its superclass
  FlatMap<uint64_t, uint32_t> places_;
};

}  // namespace seep
