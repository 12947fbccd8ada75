#include "report/write/jfr_file/jfr_encoder.h"

#include <algorithm>
#include <vector>

#include "report/model/escaping.h"

namespace seep::jfr {
namespace {

using enum TypeId;

enum Trait : unsigned {
  kPooled = 1,
  kArray = 2,
  kTime = 4,
  kDuration = 8,
  kBytes = 16,
  kAddress = 32
};

struct FieldType {
  const char* name;
  TypeId type;
  unsigned traits = 0;
};

struct TypeDescription {
  TypeId id;
  const char* name;
  std::vector<FieldType> fields;
};

// The JDK's events have the fields that its own have, and the profiler's those of async-profiler's.
std::vector<TypeDescription> AllTypes() {
  const FieldType time{"startTime", kLong, kTime};
  const FieldType duration{"duration", kLong, kDuration};
  const FieldType thread{"eventThread", kThread, kPooled};
  const FieldType sampled{"sampledThread", kThread, kPooled};
  const FieldType trace{"stackTrace", kStackTrace, kPooled};
  const FieldType state{"state", kThreadState, kPooled};
  const FieldType address{"address", kLong, kAddress};
  const FieldType symbol{"name", kSymbol, kPooled};
  const FieldType modifiers{"modifiers", kInt};
  return {
      {kBoolean, "boolean"},
      {kInt, "int"},
      {kLong, "long"},
      {kString, "java.lang.String"},
      {kClass,
       "java.lang.Class",
       {{"classLoader", kClassLoader, kPooled}, symbol, {"package", kPackage, kPooled}, modifiers}},
      {kClassLoader, "jdk.types.ClassLoader", {{"type", kClass, kPooled}, symbol}},
      {kPackage, "jdk.types.Package", {symbol}},
      {kThread,
       "java.lang.Thread",
       {{"osName", kString},
        {"osThreadId", kLong},
        {"javaName", kString},
        {"javaThreadId", kLong},
        {"group", kThreadGroup, kPooled}}},
      {kThreadGroup,
       "jdk.types.ThreadGroup",
       {{"parent", kThreadGroup, kPooled}, {"name", kString}}},
      {kThreadState, "jdk.types.ThreadState", {{"name", kString}}},
      {kFrameType, "jdk.types.FrameType", {{"description", kString}}},
      {kStackTrace,
       "jdk.types.StackTrace",
       {{"truncated", kBoolean}, {"frames", kStackFrame, kArray}}},
      {kStackFrame,
       "jdk.types.StackFrame",
       {{"method", kMethod, kPooled},
        {"lineNumber", kInt},
        {"bytecodeIndex", kInt},
        {"type", kFrameType, kPooled}}},
      {kMethod,
       "jdk.types.Method",
       {{"type", kClass, kPooled},
        symbol,
        {"descriptor", kSymbol, kPooled},
        modifiers,
        {"hidden", kBoolean}}},
      {kSymbol, "jdk.types.Symbol", {{"string", kString}}},
      {kContentType, "jdk.jfr.ContentType"},
      {kTimestamp, "jdk.jfr.Timestamp", {{"value", kString}}},
      {kTimespan, "jdk.jfr.Timespan", {{"value", kString}}},
      {kDataAmount, "jdk.jfr.DataAmount", {{"value", kString}}},
      {kMemoryAddress, "jdk.jfr.MemoryAddress"},
      {kActiveRecording, "jdk.ActiveRecording", {time}},
      {kActiveSetting,
       "jdk.ActiveSetting",
       {time, duration, thread, trace, {"id", kLong}, {"name", kString}, {"value", kString}}},
      {kExecutionSample, "jdk.ExecutionSample", {time, sampled, trace, state}},
      {kWallClockSample,
       "profiler.WallClockSample",
       {time, sampled, trace, state, {"samples", kInt}}},
      {kCounterSample,
       "seep.CounterSample",
       {time, thread, trace, {"counter", kString}, {"count", kLong}, {"samples", kLong}}},
      {kMonitorEnter,
       "jdk.JavaMonitorEnter",
       {time,
        duration,
        thread,
        trace,
        {"monitorClass", kClass, kPooled},
        {"previousOwner", kThread, kPooled},
        address}},
      {kThreadPark,
       "jdk.ThreadPark",
       {time,
        duration,
        thread,
        trace,
        {"parkedClass", kClass, kPooled},
        {"timeout", kLong, kDuration},
        {"until", kLong},
        address}},
      {kNativeLock, "profiler.NativeLock", {time, duration, thread, trace, address}},
      {kAllocationSample,
       "jdk.ObjectAllocationSample",
       {time, thread, trace, {"objectClass", kClass, kPooled}, {"weight", kLong, kBytes}}},
      {kMalloc, "profiler.Malloc", {time, thread, trace, address, {"size", kLong, kBytes}}},
      {kFree, "profiler.Free", {time, thread, trace, address}}};
}

// The ninth byte has eight bits.
void PutInteger(uint64_t value, std::string& out) {
  for (int count = 0; count < 8 && value >= 0x80; ++count, value >>= 7)
    out += static_cast<char>(value | 0x80);
  out += static_cast<char>(value);
}

std::string EncodeFields(std::initializer_list<Encoder::Field> fields) {
  constexpr char kUtf8 = 3;
  std::string out;
  for (const Encoder::Field& field : fields) {
    if (const auto* number = std::get_if<uint64_t>(&field)) {
      PutInteger(*number, out);
    } else {
      const std::string text = Printable(std::get<std::string_view>(field));
      PutInteger(text.size(), out += kUtf8);
      out += text;
    }
  }
  return out;
}

// A record's size includes that size itself.
void PutRecord(uint64_t type, const std::string& content, std::string& out) {
  const std::string id = EncodeFields({type});
  std::string size;
  for (size_t length = 0; size.empty() || size.size() != length;)
    size = EncodeFields({++length + id.size() + content.size()});
  out.append(size).append(id).append(content);
}

// The metadata is a tree of elements, whose texts are indices into one table.
class Metadata {
 public:
  using Attributes = std::vector<std::pair<std::string, std::string>>;

  std::string Encode() {
    std::vector<std::string> classes;
    for (const TypeDescription& type : AllTypes()) classes.push_back(ClassElement(type));
    const std::string root =
        Element("root", {},
                {Element("metadata", {}, classes),
                 Element("region", {{"locale", "en_US"}, {"gmtOffset", "0"}})});
    return EncodeFields({0U, 0U, 1U, indices_.size()}) + table_ + root;
  }

 private:
  static std::string Id(TypeId type) { return std::to_string(static_cast<uint64_t>(type)); }

  std::string Text(const std::string& text) {
    const auto [entry, added] = indices_.try_emplace(text, indices_.size());
    if (added) table_ += EncodeFields({text});
    return EncodeFields({entry->second});
  }

  std::string Element(const std::string& name, const Attributes& attributes,
                      const std::vector<std::string>& children = {}) {
    std::string out = Text(name) + EncodeFields({attributes.size()});
    for (const auto& [key, value] : attributes) out.append(Text(key)).append(Text(value));
    out += EncodeFields({children.size()});
    for (const std::string& child : children) out += child;
    return out;
  }

  std::string FieldElement(const FieldType& field) {
    Attributes attributes{{"name", field.name}, {"class", Id(field.type)}};
    if ((field.traits & kPooled) != 0) attributes.emplace_back("constantPool", "true");
    if ((field.traits & kArray) != 0) attributes.emplace_back("dimension", "1");
    std::vector<std::string> annotations;
    const auto annotate = [&](Trait trait, const Attributes& values) {
      if ((field.traits & trait) != 0) annotations.push_back(Element("annotation", values));
    };
    annotate(kTime, {{"class", Id(kTimestamp)}, {"value", "TICKS"}});
    annotate(kDuration, {{"class", Id(kTimespan)}, {"value", "TICKS"}});
    annotate(kBytes, {{"class", Id(kDataAmount)}, {"value", "BYTES"}});
    annotate(kAddress, {{"class", Id(kMemoryAddress)}});
    return Element("field", attributes, annotations);
  }

  std::string ClassElement(const TypeDescription& type) {
    Attributes attributes{{"name", type.name}, {"id", Id(type.id)}};
    std::vector<std::string> children;
    if (type.id >= kActiveRecording) {
      attributes.emplace_back("superType", "jdk.jfr.Event");
    } else if (type.id >= kContentType) {
      attributes.emplace_back("superType", "java.lang.annotation.Annotation");
      if (type.id != kContentType)
        children.push_back(Element("annotation", {{"class", Id(kContentType)}}));
    } else if (type.id == kSymbol || type.id == kFrameType || type.id == kThreadState) {
      attributes.emplace_back("simpleType", "true");
    }
    for (const FieldType& field : type.fields) children.push_back(FieldElement(field));
    return Element("class", attributes, children);
  }

  std::map<std::string, uint64_t> indices_;
  std::string table_;
};

}  // namespace

// Readers take a file with a type for the kernel's frames for one that has native frames too.
Encoder::Encoder() { Constant(kFrameType, {"Kernel"}); }

void Encoder::AddEvent(TypeId type, std::initializer_list<Field> fields) {
  PutRecord(static_cast<uint64_t>(type), EncodeFields(fields), events_);
}

uint64_t Encoder::Constant(TypeId type, std::string bytes) {
  auto& pool = pools_[type];
  return pool.try_emplace(std::move(bytes), pool.size() + 1).first->second;
}

uint64_t Encoder::Constant(TypeId type, std::initializer_list<Field> fields) {
  return Constant(type, EncodeFields(fields));
}

// A recording knows threads only by their names, so the ids are made up.
uint64_t Encoder::Thread(std::string_view name) {
  const uint64_t id =
      thread_ids_.try_emplace(std::string(name), thread_ids_.size() + 1).first->second;
  return Constant(kThread, {name, id, name, id, 0U});
}

uint64_t Encoder::Class(std::string_view name) {
  static const std::map<std::string_view, std::string_view> kLetters = {
      {"byte", "B"}, {"char", "C"}, {"double", "D"}, {"float", "F"},
      {"int", "I"},  {"long", "J"}, {"short", "S"},  {"boolean", "Z"}};
  std::string text;
  for (; name.ends_with("[]"); name.remove_suffix(2)) text += '[';
  if (text.empty()) {
    text = name;
  } else if (kLetters.contains(name)) {
    text += kLetters.at(name);
  } else {
    text.append("L").append(name).append(";");
  }
  std::ranges::replace(text, '.', '/');
  return NamedClass(text);
}

// As in async-profiler's files, a native function's class is its library. No signatures are known.
const std::string& Encoder::Encoded(const Frame& frame) {
  constexpr uint64_t kNativeModifier = 0x100;
  const auto [entry, added] = frames_.try_emplace(&frame);
  if (!added) return entry->second;
  std::string_view name = frame.function;
  const bool is_java = frame.kind == FrameKind::kJava && name.find('.') != std::string_view::npos;
  const uint64_t owner =
      is_java ? Class(name.substr(0, name.rfind('.'))) : NamedClass(FileName(frame.module));
  if (is_java) name.remove_prefix(name.rfind('.') + 1);
  if (frame.kind == FrameKind::kKernel) name = name.substr(0, name.rfind(kKernelSuffix));
  const uint64_t method =
      Constant(kMethod, {owner, Symbol(name), Symbol("()V"), is_java ? 0 : kNativeModifier, 0U});
  const char* type = is_java ? "Java" : frame.kind == FrameKind::kKernel ? "Kernel" : "Native";
  return entry->second = EncodeFields({method, static_cast<uint64_t>(std::max(frame.line, 0)), 0U,
                                       Constant(kFrameType, {type})});
}

uint64_t Encoder::StackTrace(const Stack& stack) {
  std::string frames;
  uint64_t count = 0;
  bool is_truncated = false;
  for (const Frame* frame : stack) {
    is_truncated = frame->kind == FrameKind::kGap && frame->function == kTooDeepName;
    if (frame->kind == FrameKind::kClass || is_truncated) continue;
    frames += Encoded(*frame);
    ++count;
  }
  return Constant(kStackTrace, EncodeFields({is_truncated ? 1U : 0U, count}) + frames);
}

void Encoder::Write(uint64_t start_unix_nanos, uint64_t duration_nanos, std::ostream& out) const {
  constexpr uint64_t kHeaderBytes = 68;
  std::string pools = EncodeFields({0U, 0U, 0U, 0U, pools_.size()});
  for (const auto& [type, constants] : pools_) {
    pools += EncodeFields({static_cast<uint64_t>(type), constants.size()});
    for (const auto& [bytes, key] : constants) pools.append(EncodeFields({key})).append(bytes);
  }
  std::string tail;
  PutRecord(1, pools, tail);
  const uint64_t pools_offset = kHeaderBytes + events_.size();
  const uint64_t metadata_offset = pools_offset + tail.size();
  PutRecord(0, Metadata().Encode(), tail);

  std::string header("FLR\0\0\2\0\0", 8);
  for (const uint64_t value :
       {pools_offset + tail.size(), pools_offset, metadata_offset, start_unix_nanos, duration_nanos,
        uint64_t{0}, uint64_t{1'000'000'000}}) {
    for (int shift = 56; shift >= 0; shift -= 8) header += static_cast<char>(value >> shift);
  }
  out << header << std::string_view("\0\0\0\1", 4) << events_ << tail;
}

}  // namespace seep::jfr
