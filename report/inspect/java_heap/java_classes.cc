#include "report/inspect/java_heap/java_classes.h"

#include "report/model/prefixes.h"

namespace seep {
namespace {

using Role = JavaClass::Role;

constexpr size_t kMostClasses = 1 << 22;

constexpr auto kRoles = std::to_array<std::pair<std::string_view, Role>>({
    {"java/lang/ref/SoftReference", Role::kSoftReference},
    {"java/lang/ref/WeakReference", Role::kWeakReference},
    {"java/lang/ref/PhantomReference", Role::kCleanUp},
    {"java/lang/ref/FinalReference", Role::kCleanUp},
    {"java/lang/Class", Role::kMirror},
    {"java/lang/ClassLoader", Role::kLoader},
    {"java/lang/Thread", Role::kThread},
    {"java/nio/MappedByteBuffer", Role::kBuffer},
    {"jdk/internal/vm/StackChunk", Role::kStackChunk},
});

// Klass::_layout_helper has an instance's size. For an array it is negative, and has a tag, the
// size of the header and the type of the elements in its first three bytes.
void DecodeShape(uint32_t helper, JavaClass& type) {
  constexpr uint32_t kOfReferences = 2;
  constexpr uint32_t kLongType = 11;
  using enum JavaClass::Shape;
  const uint32_t tag = helper >> 30;
  type.shape = tag < kOfReferences                 ? kInstance
               : tag == kOfReferences              ? kReferenceArray
               : (helper >> 8 & 0xff) == kLongType ? kLongArray
                                                   : kOtherArray;
  type.header_bytes = type.shape == kInstance ? helper & ~7U : helper >> 16 & 0xff;
}

}  // namespace

std::string JavaClass::SimpleName() const {
  constexpr std::string_view kLambda = "$$Lambda";
  const size_t lambda = name.find(kLambda);
  const std::string whole =
      name.substr(0, lambda != std::string::npos ? lambda + kLambda.size() : name.find("+0x"));
  return whole.substr(whole.rfind('/') + 1);
}

bool JavaClass::IsOfJdk() const {
  constexpr std::array<std::string_view, 3> kPackages = {"java/", "jdk/", "sun/"};
  return StartsWithAny(name, kPackages);
}

bool JavaClass::IsBuiltInLoader() const {
  return name.starts_with("jdk/internal/loader/ClassLoaders$") ||
         name.starts_with("sun/misc/Launcher$");
}

// Every class is in the tree of subclasses below Object, or is an array of one that is.
JavaClasses::JavaClasses(const VmTables& tables, const ObjectLayout& layout, RandomReader& memory)
    : fields_(tables, memory) {
  const uint64_t subclass = tables.Field("Klass::_subklass");
  const uint64_t sibling = tables.Field("Klass::_next_sibling");
  const uint64_t array = tables.Field("InstanceKlass::_array_klasses");
  const uint64_t higher_dimension = tables.Field("ArrayKlass::_higher_dimension");
  const uint64_t name = tables.Field("Klass::_name");
  const uint64_t helper = tables.Field("Klass::_layout_helper");
  const uint64_t mirror = tables.Field("Klass::_java_mirror");
  const uint64_t loader_data =
      tables.Field({"Klass::_class_loader_data", "InstanceKlass::_class_loader_data"});
  const uint64_t object = memory.Word(
      tables.Field({"vmClasses::_klasses[static_cast<int>(vmClassID::Object_klass_knum)]",
                    "SystemDictionary::_well_known_klasses[SystemDictionary::Object_klass_knum]"}));

  std::vector<std::pair<uint64_t, const JavaClass*>> pending = {{object, nullptr}};
  while (!pending.empty() && classes_.size() < kMostClasses) {
    const auto [address, super] = pending.back();
    pending.pop_back();
    if (address == 0 || !places_.try_emplace(address, classes_.size()).second) continue;
    JavaClass& type = classes_.emplace_back(
        JavaClass{address, super, fields_.SymbolText(memory.Word(address + name))});
    DecodeShape(memory.Get<uint32_t>(address + helper), type);
    const bool is_instance = type.shape == JavaClass::Shape::kInstance;
    pending.emplace_back(memory.Word(address + (is_instance ? array : higher_dimension)), nullptr);
    if (is_instance) {
      type.mirror = layout.HandleAt(address + mirror);
      type.loader_data = memory.Word(address + loader_data);
      type.fields = fields_.FieldsOf(address);
      AddFields(type);
    }
    pending.emplace_back(memory.Word(address + sibling), super);
    pending.emplace_back(memory.Word(address + subclass), &type);
  }
}

void JavaClasses::AddFields(JavaClass& type) const {
  if (type.super != nullptr) {
    type.role = type.super->role;
    type.references = type.super->references;
    type.longs = type.super->longs;
    type.referent = type.super->referent;
  }
  for (const auto& [name, role] : kRoles) {
    if (type.name == name) type.role = role;
  }
  const bool is_reference = type.name == "java/lang/ref/Reference";
  for (const JavaField& field : type.fields) {
    if (field.is_static || field.offset >= type.header_bytes) continue;
    const std::string name = is_reference ? NameOf(field) : "";
    if (name == "referent") {
      type.referent = field.offset;
    } else if (field.IsReference() && name != "discovered") {  // that one is the collector's link
      type.references.push_back(field.offset);
    } else if (field.IsLong()) {
      type.longs.push_back(field.offset);
    }
  }
}

uint32_t JavaClasses::OffsetOf(const JavaClass& type, std::string_view field) const {
  uint32_t offset = 0;
  // The topmost one counts, since a subclass may have a field of the same name.
  for (const JavaClass* owner = &type; owner != nullptr; owner = owner->super) {
    for (const JavaField& each : owner->fields) {
      if (!each.is_static && NameOf(each) == field) offset = each.offset;
    }
  }
  return offset;
}

}  // namespace seep
