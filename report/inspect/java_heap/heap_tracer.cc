#include "report/inspect/java_heap/heap_tracer.h"

#include <bitset>
#include <memory>
#include <unordered_set>

namespace seep {
namespace {

using Id = HolderTree::Id;
using enum JavaClass::Role;

constexpr size_t kMostContainers = 1 << 20;

// One bit for each word of the heap, in pieces that are made as they are needed.
class Marks {
 public:
  bool Has(uint64_t object) { return PieceOf(object)[object / kWordBytes % kBits]; }
  void Set(uint64_t object) { PieceOf(object).set(object / kWordBytes % kBits); }

 private:
  static constexpr size_t kBits = 1 << 17;

  std::bitset<kBits>& PieceOf(uint64_t object) {
    auto& piece = pieces_[object / kWordBytes / kBits];
    if (piece == nullptr) piece = std::make_unique<std::bitset<kBits>>();
    return *piece;
  }

  FlatMap<uint64_t, std::unique_ptr<std::bitset<kBits>>> pieces_;
};

// Returns the name that an object of the class has in a path. Arrays, and the JDK's nodes, entries
// and cleaners, would only make it longer.
std::string StepName(const JavaClass& type) {
  if (type.shape != JavaClass::Shape::kInstance) return "";
  if (type.name == "java/lang/ThreadLocal$ThreadLocalMap") return "ThreadLocal";
  const bool is_detail = type.name.find('$') != std::string::npos || type.role == kCleanUp ||
                         type.name.ends_with("/ZStreamRef");
  return is_detail && type.IsOfJdk() && type.role != kLoader ? "" : type.SimpleName();
}

// Every JVM maps its classes and its counters through buffers.
bool IsJdksOwnFile(const std::string& path) {
  return path.ends_with("/lib/modules") || path.find("/hsperfdata_") != std::string::npos;
}

class Tracer {
 public:
  explicit Tracer(const TraceContext& context)
      : context_(context),
        memory_(context.memory),
        layout_(context.layout),
        classes_(context.classes.all()),
        holders_(context.holders),
        class_of_mirror_(
            memory_.Get<uint32_t>(context.tables.Field("java_lang_Class::_klass_offset"))),
        garbage_(holders_.Root(Holder::Root::kGarbage, kGarbageRoot)) {
    for (const JavaClass& type : classes_) states_.push_back({holders_.Intern(StepName(type))});
  }

  // Each kind of root takes all that it reaches before the next, so the most telling comes first.
  JavaTrace Run() {
    ReachClassesOfBuiltInLoaders();
    Drain();
    // From here on it tells nothing, since a stale word of a stack may lead to a dead object.
    trace_.has_broken_references = has_met_no_object_;
    RevisitContainers();
    ReachFromStacks();
    ReachAll(context_.handles.jni, "a JNI global reference");
    ReachAll(context_.handles.own, "the JVM");
    for (; !soft_.empty() || !clean_ups_.empty() || !weak_.empty(); Drain()) {
      if (!soft_.empty()) {
        for (const Pending& each : std::exchange(soft_, {})) Reach(each.object, each.path);
      } else if (!clean_ups_.empty()) {
        FollowCleanUps();
      } else {
        for (const uint64_t referent : std::exchange(weak_, {})) Reach(referent, garbage_);
      }
    }
    return std::move(trace_);
  }

 private:
  struct Pending {
    uint64_t object;
    Id path;
    uint32_t type;
  };
  struct ClassState {
    HolderTree::Name step;
    bool is_reached = false;
    // The offset of a thread's name, or of a buffer's capacity.
    std::optional<uint32_t> special_field;
  };

  std::optional<uint32_t> TypeOf(uint64_t object) const {
    if (!layout_.heap().Contains(object) || object % kWordBytes != 0) return std::nullopt;
    return context_.classes.Find(layout_.ClassOf(object));
  }

  uint32_t SpecialField(uint32_t type, std::string_view name) {
    std::optional<uint32_t>& offset = states_[type].special_field;
    if (!offset) offset = context_.classes.OffsetOf(classes_[type], name);
    return *offset;
  }

  // Returns the offset of the address of the JVM's record of a thread.
  uint32_t AliveField(const JavaClass& thread) {
    if (!alive_field_) alive_field_ = context_.classes.OffsetOf(thread, "eetop");
    return *alive_field_;
  }

  // Statics and threads are roots by their own right, unless they are garbage.
  Id Restart(Id path, const std::string& root) {
    return holders_.IsGarbage(path) ? path : holders_.Root(Holder::Root::kJava, root);
  }

  // Returns whether it is one of the JDK's inner classes, which are mostly the links of a
  // container.
  bool IsNode(uint32_t type) const {
    return states_[type].step == HolderTree::kNoName && classes_[type].role == kPlain &&
           classes_[type].shape == JavaClass::Shape::kInstance;
  }

  // The head of a busy queue has been dropped by the time that a trace gets to it, and leads
  // nowhere. So a container whose links have changed is followed again, at once and from fresh
  // memory.
  void RevisitContainers() {
    constexpr int kVisits = 3;
    if (!context_.image.IsLive()) return;
    memory_.Forget();
    std::vector<Pending> changed = std::exchange(containers_, {});
    std::erase_if(changed, [this](const Pending& container) {
      return std::ranges::none_of(classes_[container.type].references, [&](uint32_t offset) {
        const uint64_t link = layout_.ReferenceAt(container.object + offset);
        return TypeOf(link) && !marks_.Has(link);
      });
    });
    for (const Pending& container : changed) {
      for (int visit = 0; visit < kVisits; ++visit) {
        revisited_.emplace();
        memory_.Forget();
        queue_.push_back(container);
        Drain();
      }
    }
    revisited_.reset();
  }

  // `from` is the object that refers to it, if any.
  void Reach(uint64_t object, Id path, uint64_t from = 0) {
    if (object == 0 || trace_.is_cut_short) return;
    trace_.is_cut_short = ++trace_.references > context_.most_references;
    const bool is_marked = layout_.heap().Contains(object) && marks_.Has(object);
    if (is_marked && !revisited_) return;
    const std::optional<uint32_t> type = TypeOf(object);
    if (is_marked && !(type && IsNode(*type) && revisited_->insert(object).second)) return;
    has_met_no_object_ |= !type;
    if (!type) return;
    // The JDK keeps all cleaners on lists, which would be the shortest way to what they free.
    if (classes_[*type].role == kCleanUp &&
        (from == 0 || layout_.ReferenceAt(object + classes_[*type].referent) != from)) {
      clean_ups_.push_back({object, path, *type});
      return;
    }
    marks_.Set(object);
    if (from != 0 && from == expanding_.object && IsNode(*type) && !IsNode(expanding_.type) &&
        containers_.size() < kMostContainers &&
        (containers_.empty() || containers_.back().object != from)) {
      containers_.push_back(expanding_);
    }
    if (holders_.IsGarbage(path)) is_garbage_.Set(object);
    queue_.push_back({object, path, *type});
  }

  void ReachAll(std::span<const uint64_t> candidates, const std::string& root) {
    for (const uint64_t object : candidates) {
      if (TypeOf(object)) Reach(object, holders_.Root(Holder::Root::kJava, root));
    }
    Drain();
  }

  // Any word of a frame that looks like a reference is taken for one.
  void AddCandidates(uint64_t word, std::vector<uint64_t>& candidates) const {
    const auto add = [&](uint64_t object) {
      if (layout_.heap().Contains(object)) candidates.push_back(object);
    };
    add(word);
    if (!layout_.has_narrow_references()) return;
    add(layout_.Widen(static_cast<uint32_t>(word)));
    add(layout_.Widen(word >> 32));
  }

  void ReachFromStacks() {
    constexpr uint64_t kDeepestStack = 16 << 20;
    SequentialReader in_order(context_.image);
    std::vector<uint64_t> candidates;
    for (const ThreadState& thread : context_.image.threads()) {
      const Region* stack = context_.image.RegionAt(thread.stack_pointer);
      if (stack == nullptr) continue;
      for (const uint64_t word : thread.registers) AddCandidates(word, candidates);
      in_order.ForEachWord(
          stack->Within({thread.stack_pointer, thread.stack_pointer + kDeepestStack}),
          [&](uint64_t, uint64_t word) { AddCandidates(word, candidates); });
      for (const uint64_t object : std::exchange(candidates, {})) {
        if (TypeOf(object))
          Reach(object, holders_.Root(Holder::Root::kJava, ThreadRootName(thread.name)));
      }
    }
    Drain();
  }

  uint64_t LoaderOf(const JavaClass& type) const {
    return layout_.HandleAt(type.loader_data + loader_field_);
  }

  // The application's go first, since they say more than the JDK's where both lead as directly.
  void ReachClassesOfBuiltInLoaders() {
    const Id jvm = holders_.Root(Holder::Root::kJava, "the JVM");
    for (const bool of_jdk : {false, true}) {
      for (uint32_t index = 0; index < classes_.size(); ++index) {
        const JavaClass& type = classes_[index];
        if (type.mirror == 0 || type.IsOfJdk() != of_jdk) continue;
        const uint64_t loader = LoaderOf(type);
        const std::optional<uint32_t> loader_type = TypeOf(loader);
        if (loader == 0 || (loader_type && classes_[*loader_type].IsBuiltInLoader()))
          ReachClass(index, jvm);
      }
    }
  }

  void ReachClass(uint32_t index, Id path) {
    const JavaClass& type = classes_[index];
    if (std::exchange(states_[index].is_reached, true) || !TypeOf(type.mirror)) return;
    Reach(LoaderOf(type), path);
    for (const JavaField& field : type.fields) {
      if (!field.is_static) continue;
      const uint64_t slot = type.mirror + field.offset;
      const uint64_t object = field.IsReference() ? layout_.ReferenceAt(slot) : 0;
      if (object == 0 && !(field.IsLong() && context_.is_in_block(memory_.Word(slot)))) continue;
      const Id root = Restart(path, type.SimpleName() + "." + context_.classes.NameOf(field));
      field.IsLong() ? Own(slot, root) : Reach(object, root);
    }
  }

  void Own(uint64_t slot, Id path) {
    const uint64_t address = memory_.Word(slot);
    if (context_.is_in_block(address)) trace_.native.push_back({address, path});
  }

  // Returns the text of a String, or of the char[] that JDK 8 may have in its place.
  std::string TextOf(uint64_t string) {
    constexpr uint32_t kLongest = 80;
    std::optional<uint32_t> type = TypeOf(string);
    if (type && classes_[*type].name == "java/lang/String")
      type = TypeOf(string = layout_.ReferenceAt(string + SpecialField(*type, "value")));
    if (!type || classes_[*type].shape != JavaClass::Shape::kOtherArray) return "";
    const uint32_t unit = classes_[*type].name == "[C" ? 2 : 1;
    std::string text = memory_.Bytes(string + classes_[*type].header_bytes,
                                     std::min(layout_.LengthOf(string), kLongest) * unit);
    std::erase(text, '\0');
    return text;
  }

  void NoteMappedBuffer(const Pending& buffer, Id path) {
    const JavaClass& type = classes_[buffer.type];
    const auto capacity =
        memory_.Get<uint32_t>(buffer.object + SpecialField(buffer.type, "capacity"));
    for (const uint32_t offset : type.longs) {
      const uint64_t address = memory_.Word(buffer.object + offset);
      const Region* region = context_.image.RegionAt(address);
      if (region != nullptr && region->HasFile() && !IsJdksOwnFile(region->path))
        trace_.mapped_buffers.push_back({{address, address + capacity}, path});
    }
  }

  void ReachFromFrames(const Pending& chunk, Id path) {
    constexpr uint32_t kMostWords = 1 << 20;
    const uint64_t frames = chunk.object + classes_[chunk.type].header_bytes;
    const auto words = memory_.Get<uint32_t>(chunk.object + SpecialField(chunk.type, "size"));
    std::vector<uint64_t> candidates;
    for (uint64_t word = 0; word < std::min(words, kMostWords); ++word)
      AddCandidates(memory_.Word(frames + word * kWordBytes), candidates);
    for (const uint64_t object : candidates) {
      if (TypeOf(object)) Reach(object, path);
    }
  }

  void ExpandArray(const Pending& array) {
    const JavaClass& type = classes_[array.type];
    const bool has_longs = type.shape == JavaClass::Shape::kLongArray;
    const uint64_t step = has_longs ? kWordBytes : layout_.reference_bytes();
    const uint64_t first = array.object + type.header_bytes;
    const AddressRange slots{first, first + layout_.LengthOf(array.object) * step};
    if (!layout_.heap().Contains(slots)) return;
    for (const AddressRange& run : context_.image.CurrentRuns(slots)) {
      for (uint64_t slot = run.start; slot < run.end && !trace_.is_cut_short; slot += step)
        has_longs ? Own(slot, array.path) : Reach(layout_.ReferenceAt(slot), array.path);
    }
  }

  void ExpandInstance(const Pending& instance) {
    const uint64_t object = instance.object;
    const JavaClass& type = classes_[instance.type];
    Id path = holders_.Step(instance.path, states_[instance.type].step, true);
    ReachClass(instance.type, path);
    // A thread that has not started, or has ended, is an object like any other.
    if (type.role == kThread && memory_.Word(object + AliveField(type)) != 0) {
      const uint64_t name = layout_.ReferenceAt(object + SpecialField(instance.type, "name"));
      path = Restart(path, ThreadRootName(TextOf(name)));
    }
    if (type.role == kMirror) {
      if (const auto mirrored = context_.classes.Find(memory_.Word(object + class_of_mirror_)))
        ReachClass(*mirrored, path);
    }
    if (type.role == kLoader && !type.IsBuiltInLoader()) trace_.loaders[object] = path;
    if (type.role == kBuffer) NoteMappedBuffer(instance, path);
    if (type.role == kStackChunk) ReachFromFrames(instance, path);
    if (type.role == kSoftReference)
      soft_.push_back({layout_.ReferenceAt(object + type.referent), path, 0});
    if (type.role == kWeakReference) weak_.push_back(layout_.ReferenceAt(object + type.referent));
    // A thread points to the JVM's record of it, which is the JVM's to account for.
    if (type.role != kThread) {
      for (const uint32_t offset : type.longs) Own(object + offset, path);
    }
    for (const uint32_t offset : type.references)
      Reach(layout_.ReferenceAt(object + offset), path, object);
  }

  void Drain() {
    for (; !queue_.empty(); queue_.pop_front()) {
      const Pending next = expanding_ = queue_.front();
      const JavaClass::Shape shape = classes_[next.type].shape;
      if (shape == JavaClass::Shape::kInstance) {
        ExpandInstance(next);
      } else if (shape != JavaClass::Shape::kOtherArray) {
        ExpandArray(next);
      }
    }
  }

  // What a cleaner will free is garbage if nothing else has reached its referent. Its path is not
  // passed on to the next cleaner on its list.
  void FollowCleanUps() {
    for (; !clean_ups_.empty(); clean_ups_.pop_front()) {
      Pending cleaner = clean_ups_.front();
      if (marks_.Has(cleaner.object)) continue;
      marks_.Set(cleaner.object);
      const uint64_t referent =
          layout_.ReferenceAt(cleaner.object + classes_[cleaner.type].referent);
      const std::optional<uint32_t> type = TypeOf(referent);
      const bool is_live = type && marks_.Has(referent) && !is_garbage_.Has(referent);
      const Id root =
          is_live ? holders_.Root(Holder::Root::kJava, "a live object's cleaner") : garbage_;
      cleaner.path = type ? holders_.Step(root, states_[*type].step, true) : root;
      if (type && !is_live) Reach(referent, garbage_);
      queue_.push_back(cleaner);
      Drain();
    }
  }

  const TraceContext& context_;
  RandomReader& memory_;
  const ObjectLayout& layout_;
  const std::deque<JavaClass>& classes_;
  HolderTree& holders_;
  const uint64_t loader_field_ = context_.tables.Field("ClassLoaderData::_class_loader");
  const uint32_t class_of_mirror_;
  const Id garbage_;
  std::vector<ClassState> states_;
  std::optional<uint32_t> alive_field_;
  Marks marks_;
  Marks is_garbage_;
  std::deque<Pending> queue_;
  std::deque<Pending> clean_ups_;
  std::vector<Pending> soft_;
  std::vector<uint64_t> weak_;
  bool has_met_no_object_ = false;
  Pending expanding_{};
  std::vector<Pending> containers_;
  std::optional<std::unordered_set<uint64_t>> revisited_;  // the nodes, during a second visit
  JavaTrace trace_;
};

}  // namespace

JavaTrace TraceJavaHeap(const TraceContext& context) { return Tracer(context).Run(); }

}  // namespace seep
