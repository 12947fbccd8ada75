#include "report/read/jfr/jfr_chunk.h"

#include <algorithm>
#include <codecvt>
#include <locale>

#include "report/read/limits.h"
#include "report/read/protobuf_fields.h"
#include "report/read/text_cursor.h"

namespace seep::jfr {
namespace {

enum RecordType : uint64_t { kMetadata = 0, kCheckpoint = 1 };
enum Encoding : uint8_t { kNull, kEmpty, kPooled, kUtf8, kUtf16, kLatin1 };

constexpr int kDeepestNesting = 16;
constexpr size_t kStepsPerByte = 256;
constexpr size_t kLongestText = 4096;
constexpr Limit kElementLimit{1 << 20, "elements in the metadata of a chunk"};

uint64_t BigEndian(std::string_view bytes, size_t offset, size_t size = 8) {
  uint64_t value = 0;
  for (const char byte : bytes.substr(offset, size))
    value = value << 8 | static_cast<uint8_t>(byte);
  return value;
}

Type::Kind KindOfType(std::string_view name) {
  if (name == "long" || name == "int" || name == "short" || name == "char") return Type::kInteger;
  if (name == "boolean" || name == "byte") return Type::kByte;
  if (name == "float") return Type::kFloat;
  if (name == "double") return Type::kDouble;
  return name == "java.lang.String" ? Type::kString : Type::kStruct;
}

}  // namespace

Header::Header(std::string_view bytes)
    : major_version(BigEndian(bytes, 4, 2)),
      size(BigEndian(bytes, 8)),
      metadata_offset(BigEndian(bytes, 24)),
      start_unix_nanos(BigEndian(bytes, 32)),
      duration_nanos(BigEndian(bytes, 40)),
      start_ticks(BigEndian(bytes, 48)),
      ticks_per_second(BigEndian(bytes, 56)),
      is_compressed((BigEndian(bytes, 64, 4) & 1) != 0) {}

struct Chunk::Element {
  const std::string* name = nullptr;
  std::vector<std::pair<const std::string*, const std::string*>> attributes;
  std::vector<Element> children;

  std::string_view Attribute(std::string_view key) const {
    for (const auto& [each, value] : attributes) {
      if (*each == key) return *value;
    }
    return "";
  }
  uint64_t Number(std::string_view key) const {
    uint64_t number = 0;
    if (!TextCursor(Attribute(key)).Decimal(number)) throw Malformed{"type id"};
    return number;
  }
};

Chunk::Chunk(std::string bytes) : bytes_(std::move(bytes)), header_(bytes_) {
  if (header_.ticks_per_second == 0) throw Malformed{"clock"};
  ReadMetadata();
  ForEachRecord([this](uint64_t type, size_t offset) {
    if (type == kCheckpoint) ReadPools(offset);
  });
}

void Chunk::Spend(size_t steps) const {
  steps_ += steps;
  if (steps_ > kStepsPerByte * bytes_.size()) throw Malformed{"nesting of types"};
}

uint8_t Chunk::Byte(size_t& offset) const {
  if (offset >= bytes_.size()) throw Malformed{"length"};
  return bytes_[offset++];
}

// Unlike in protocol buffers, the ninth byte has eight bits and is the last.
uint64_t Chunk::Integer(size_t& offset) const {
  uint64_t value = 0;
  for (int shift = 0; shift < 56; shift += 7) {
    const uint8_t byte = Byte(offset);
    value |= uint64_t{byte & 0x7fU} << shift;
    if (byte < 0x80) return value;
  }
  return value | uint64_t{Byte(offset)} << 56;
}

size_t Chunk::Count(size_t& offset) const {
  const uint64_t count = Integer(offset);
  if (count > bytes_.size() - offset) throw Malformed{"count"};
  return count;
}

void Chunk::SkipString(size_t& offset) const {
  const uint8_t encoding = Byte(offset);
  if (encoding > kLatin1) throw Malformed{"string"};
  if (encoding == kPooled) Integer(offset);
  if (encoding <= kPooled) return;
  size_t count = Count(offset);
  if (encoding != kUtf16) offset += std::exchange(count, 0);
  for (Spend(count); count > 0; --count) Integer(offset);
}

std::string Chunk::String(size_t& offset, bool may_be_pooled) const {
  size_t at = offset;
  SkipString(offset);
  const uint8_t encoding = Byte(at);
  if (encoding == kPooled && may_be_pooled && string_type_ != nullptr) {
    const auto constant = string_type_->pool.find(Integer(at));
    return constant == string_type_->pool.end() ? "" : String(at = constant->second, false);
  }
  if (encoding <= kPooled) return "";
  const size_t count = std::min(Count(at), kLongestText);
  Spend(count / 8);
  if (encoding == kUtf8) return bytes_.substr(at, count);
  std::u16string units(count, u'\0');
  for (char16_t& unit : units)
    unit = encoding == kUtf16 ? static_cast<char16_t>(Integer(at)) : Byte(at);
  return std::wstring_convert<std::codecvt_utf8_utf16<char16_t>, char16_t>("?").to_bytes(units);
}

void Chunk::Skip(const Type& type, size_t& offset, int depth) const {
  if (depth > kDeepestNesting) throw Malformed{"nesting of types"};
  switch (type.kind) {
    case Type::kInteger:
      Integer(offset);
      return;
    case Type::kString:
      return SkipString(offset);
    case Type::kStruct:
      for (const Type::Field& field : type.fields) Skip(field, offset, depth + 1);
      return;
    default:
      offset += type.kind == Type::kDouble ? 7 : type.kind == Type::kFloat ? 3 : 0;
      Byte(offset);
  }
}

void Chunk::Skip(const Type::Field& field, size_t& offset, int depth) const {
  size_t count = field.is_array ? Count(offset) : 1;
  for (Spend(count + 1); count > 0; --count)
    field.is_pooled ? static_cast<void>(Integer(offset)) : Skip(*field.type, offset, depth);
}

Chunk::Element Chunk::ReadElement(size_t& offset, const std::vector<std::string>& strings,
                                  int depth) const {
  if (depth > kDeepestNesting) throw Malformed{"metadata"};
  const auto text = [&] {
    kElementLimit.Check(++steps_);
    const uint64_t index = Integer(offset);
    if (index >= strings.size()) throw Malformed{"metadata"};
    return &strings[index];
  };
  Element element{text()};
  for (size_t count = Count(offset); count > 0; --count) {
    const std::string* key = text();
    element.attributes.emplace_back(key, text());
  }
  for (size_t count = Count(offset); count > 0; --count)
    element.children.push_back(ReadElement(offset, strings, depth + 1));
  return element;
}

void Chunk::ReadMetadata() {
  size_t offset = header_.metadata_offset;
  Integer(offset);
  if (Integer(offset) != kMetadata) throw Malformed{"metadata"};
  for (int field = 0; field < 3; ++field) Integer(offset);  // its time, duration and id
  const size_t count = Count(offset);
  kElementLimit.Check(count);
  std::vector<std::string> strings(count);
  for (std::string& text : strings) text = String(offset);
  constexpr size_t kLongestName = 256;
  for (const Element& part : ReadElement(offset, strings, 0).children) {
    for (const Element& each : part.children) {
      if (*each.name != "class") continue;
      const uint64_t id = each.Number("id");
      const std::string_view name = each.Attribute("name").substr(0, kLongestName);
      Type& type = types_[id] = {id, std::string(name), KindOfType(name)};
      for (const Element& field : each.children) {
        if (*field.name != "field") continue;
        type.fields.push_back({std::string(field.Attribute("name").substr(0, kLongestName)),
                               field.Number("class"), nullptr,
                               field.Attribute("constantPool") == "true",
                               field.Attribute("dimension") == "1"});
      }
    }
  }
  for (auto& [id, type] : types_) {
    if (type.kind == Type::kString) string_type_ = &type;
    for (Type::Field& field : type.fields) {
      field.type = TypeWithId(field.type_id);
      if (field.type == nullptr) throw Malformed{"type id"};
    }
  }
}

void Chunk::ReadPools(size_t offset) {
  for (int field = 0; field < 3; ++field) Integer(offset);  // its time, duration and link
  Byte(offset);
  for (size_t pools = Count(offset); pools > 0; --pools) {
    const auto type = types_.find(Integer(offset));
    if (type == types_.end()) throw Malformed{"constant pool"};
    size_t count = Count(offset);
    for (Spend(count + 1); count > 0; --count) {
      const uint64_t key = Integer(offset);
      type->second.pool[key] = offset;
      kNameLimit.Check(type->second.pool.size());
      Skip(type->second, offset);
    }
  }
}

void Chunk::ForEachRecord(const std::function<void(uint64_t, size_t)>& visit) const {
  for (size_t start = kHeaderBytes; start < bytes_.size();) {
    size_t offset = start;
    const uint64_t size = Integer(offset);
    const uint64_t type = Integer(offset);
    if (size < offset - start || size > bytes_.size() - start) throw Malformed{"event size"};
    visit(type, offset);
    start += size;
  }
}

void Chunk::ForEachEvent(const std::function<void(const Type&, Value)>& visit) const {
  ForEachRecord([&](uint64_t id, size_t offset) {
    if (const Type* type = id > kCheckpoint ? TypeWithId(id) : nullptr)
      visit(*type, {*this, *type, offset});
  });
}

const Type* Chunk::TypeWithId(uint64_t id) const {
  const auto type = types_.find(id);
  return type != types_.end() ? &type->second : nullptr;
}

const Type* Chunk::TypeNamed(std::string_view name) const {
  const auto type =
      std::ranges::find_if(types_, [&](const auto& each) { return each.second.name == name; });
  return type != types_.end() ? &type->second : nullptr;
}

Value Chunk::ValueAt(const Type::Field& field, size_t offset) const {
  if (!field.is_pooled) return {*this, *field.type, offset};
  const auto constant = field.type->pool.find(Integer(offset));
  return constant != field.type->pool.end() ? Value(*this, *field.type, constant->second) : Value();
}

const Type::Field* Value::Find(std::string_view name, size_t& offset) const {
  if (type_ == nullptr || type_->kind != Type::kStruct) return nullptr;
  for (const Type::Field& field : type_->fields) {
    if (field.name == name) return &field;
    chunk_->Skip(field, offset);
  }
  return nullptr;
}

Value Value::operator[](std::string_view name) const {
  size_t offset = offset_;
  const Type::Field* field = Find(name, offset);
  return field != nullptr && !field->is_array ? chunk_->ValueAt(*field, offset) : Value();
}

void Value::ForEach(std::string_view name, const std::function<void(Value)>& visit) const {
  size_t offset = offset_;
  const Type::Field* array = Find(name, offset);
  if (array == nullptr || !array->is_array) return;
  const Type::Field element{.type = array->type, .is_pooled = array->is_pooled};
  for (size_t count = chunk_->Count(offset); count > 0; --count) {
    visit(chunk_->ValueAt(element, offset));
    chunk_->Skip(element, offset);
  }
}

int64_t Value::Number() const {
  size_t offset = offset_;
  if (type_ != nullptr && type_->kind == Type::kByte) return chunk_->Byte(offset);
  return type_ != nullptr && type_->kind == Type::kInteger
             ? static_cast<int64_t>(chunk_->Integer(offset))
             : 0;
}

std::string Value::Text() const {
  const bool is_wrapped =
      type_ != nullptr && type_->kind == Type::kStruct && type_->fields.size() == 1;
  const Value text = is_wrapped ? (*this)[type_->fields[0].name] : *this;
  size_t offset = text.offset_;
  return text && text.type_->kind == Type::kString ? chunk_->String(offset) : "";
}

}  // namespace seep::jfr
