#include "report/read/recording/frame_reader.h"

#include <algorithm>

#include "interpose/format/records.h"
#include "report/model/demangle.h"
#include "report/model/java_names.h"
#include "report/read/limits.h"
#include "report/read/protobuf_fields.h"

namespace seep {
namespace {

const char* GapName(format::Marker marker) {
  switch (marker) {
    case format::Marker::kTooDeep:
      return kTooDeepName;
    case format::Marker::kGeneratedCode:
      return kGeneratedCodeName;
    case format::Marker::kTableFull:
      return kTableFullName;
    case format::Marker::kVirtualThread:
      return "[older frames of a virtual thread]";
    case format::Marker::kJavaNotWalked:
      return kJavaNotWalkedName;
    case format::Marker::kOwnTime:
      return kOwnTimeName;
    case format::Marker::kMissed:
      return "[stack not taken]";
    default:
      return "[cut short]";
  }
}

}  // namespace

std::vector<std::string> SplitAtNul(std::string_view text) {
  std::vector<std::string> parts;
  while (!text.empty()) {
    kNameLimit.Check(parts.size());
    text.remove_prefix(parts.emplace_back(text.substr(0, text.find('\0'))).size());
    if (!text.empty()) text.remove_prefix(1);
  }
  return parts;
}

std::string FrameReader::Copied(const std::string& text) {
  kNameBytesLimit.Check(copied_bytes_ += text.size());
  return text;
}

void FrameReader::AddEntryPoint(std::string name) {
  entry_points_.push_back(std::move(name));
  kNameLimit.Check(entry_points_.size());
}

Location FrameReader::MakeLocation(format::Frame frame) {
  if (frame.is_class()) {
    const std::string name =
        frame.position() == 0 ? "[unknown class]"
                              : ClassName(Copied(Element(texts_, frame.position() - 1, "class")));
    return {FrameKind::kClass, 0, 0, {{name}}, true};
  }
  if (frame.is_kernel()) {
    const std::string name = frame.position() == 0
                                 ? kTableFullName
                                 : Copied(Element(texts_, frame.position() - 1, "function"));
    return {FrameKind::kKernel, 0, 0, {{name + std::string(kKernelSuffix)}}, true};
  }
  if (frame.is_named()) {
    return {
        FrameKind::kEntryPoint,
        0,
        0,
        {{frame.position() == 0 ? kTableFullName
                                : Copied(Element(texts_, frame.position() - 1, "entry point"))}}};
  }
  switch (frame.kind()) {
    case format::Frame::Kind::kEntryPoint:
      return {FrameKind::kEntryPoint,
              0,
              0,
              {{Copied(Element(entry_points_, frame.id(), "entry point"))}}};
    case format::Frame::Kind::kNative:
      Element(profile_.modules, frame.id() - 1, "module");
      return {FrameKind::kNative, frame.id() - 1, frame.position()};
    case format::Frame::Kind::kJava: {
      std::vector<std::string> parts =
          SplitAtNul(Copied(Element(texts_, frame.id() - 1, "method")));
      parts.resize(3);
      std::ranges::replace(parts[0], '/', '.');
      const auto line = static_cast<int>(frame.position());
      return {FrameKind::kJava, 0, 0, {{parts[0] + "." + parts[1], parts[2], line}}};
    }
    default:
      return {FrameKind::kGap, 0, frame.id(), {{GapName(static_cast<format::Marker>(frame.id()))}}};
  }
}

uint32_t FrameReader::LocationOf(uint64_t word) {
  const auto [entry, added] = locations_.try_emplace(word, profile_.locations.size());
  kNameLimit.Check(locations_.size());
  if (added) profile_.locations.push_back(MakeLocation(format::Frame(word)));
  return entry->second;
}

void FrameReader::Name(uint64_t frame, std::vector<SourcePosition> positions) {
  const uint32_t index = LocationOf(frame);
  Location& location = profile_.locations[index];
  if (location.kind == FrameKind::kNative) location.positions = std::move(positions);
}

void FrameReader::ReadName(protozero::data_view bytes) {
  uint64_t frame = 0;
  std::vector<SourcePosition> positions;
  ForEachField<format::NameField>(bytes, [&](auto tag, const Field& field) {
    if (tag == format::NameField::kFrame) frame = field.number;
    if (tag != format::NameField::kPosition) return;
    if (positions.size() == kMaxStackDepth) throw Malformed{"number of inlined frames"};
    kNameLimit.Check(++positions_);
    SourcePosition& position = positions.emplace_back();
    ForEachField<format::PositionField>(field.bytes, [&](auto part, const Field& value) {
      if (part == format::PositionField::kFunction) position.function = value.text();
      if (part == format::PositionField::kFile) position.file = value.text();
      if (part == format::PositionField::kLine) position.line = static_cast<int>(value.number);
    });
  });
  Name(frame, std::move(positions));
}

void FrameReader::ReadSymbol(protozero::data_view bytes) {
  uint64_t frame = 0;
  std::string name;
  ForEachField<format::SymbolField>(bytes, [&](auto tag, const Field& field) {
    if (tag == format::SymbolField::kFrame) frame = field.number;
    if (tag == format::SymbolField::kLinkerName) name = Demangle(field.text());
  });
  Name(frame, {{name}});
}

}  // namespace seep
