// Parses one chunk of a JFR file, of version 2. A chunk describes its own types, so nothing here
// knows any event. All functions throw Malformed or Limit.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "report/model/flat_map.h"

namespace seep::jfr {

inline constexpr std::string_view kMagic{"FLR\0", 4};
inline constexpr size_t kHeaderBytes = 68;

struct Header {
  // Takes the first bytes of a chunk.
  explicit Header(std::string_view bytes);

  uint64_t major_version;
  uint64_t size;  // of the whole chunk
  uint64_t metadata_offset;
  uint64_t start_unix_nanos;
  uint64_t duration_nanos;
  uint64_t start_ticks;
  uint64_t ticks_per_second;
  bool is_compressed;
};

struct Type {
  enum Kind { kStruct, kInteger, kByte, kFloat, kDouble, kString };
  struct Field {
    std::string name;
    uint64_t type_id = 0;
    const Type* type = nullptr;
    bool is_pooled = false;  // the value is a key into its type's constant pool
    bool is_array = false;
  };

  uint64_t id = 0;
  std::string name;
  Kind kind = kStruct;
  std::vector<Field> fields;
  FlatMap<uint64_t, size_t> pool;  // where each constant lies
};

class Chunk;

// A value in a chunk, or none. Asking for what it does not have gives none, 0 or an empty text.
class Value {
 public:
  Value() = default;
  Value(const Chunk& chunk, const Type& type, size_t offset)
      : chunk_(&chunk), type_(&type), offset_(offset) {}

  explicit operator bool() const { return type_ != nullptr; }
  // Two values of a chunk are the same if this is.
  size_t identity() const { return offset_; }

  Value operator[](std::string_view field) const;
  // Calls visit(element) for the elements of a field that is an array.
  void ForEach(std::string_view field, const std::function<void(Value)>& visit) const;

  int64_t Number() const;
  // For a type with one field, such as a symbol, it is that field's text.
  std::string Text() const;

 private:
  // Returns the field, and moves the offset to its value.
  const Type::Field* Find(std::string_view name, size_t& offset) const;

  const Chunk* chunk_ = nullptr;
  const Type* type_ = nullptr;
  size_t offset_ = 0;
};

class Chunk {
 public:
  explicit Chunk(std::string bytes);
  Chunk(const Chunk&) = delete;
  Chunk& operator=(const Chunk&) = delete;

  const Header& header() const { return header_; }
  const Type* TypeWithId(uint64_t id) const;
  const Type* TypeNamed(std::string_view name) const;

  // Calls visit(type, event) for each event, in the order of the file.
  void ForEachEvent(const std::function<void(const Type&, Value)>& visit) const;

 private:
  friend class Value;
  struct Element;

  // These advance the offset.
  uint8_t Byte(size_t& offset) const;
  uint64_t Integer(size_t& offset) const;
  // A count of things that take at least a byte each.
  size_t Count(size_t& offset) const;
  std::string String(size_t& offset, bool may_be_pooled = true) const;
  void SkipString(size_t& offset) const;
  void Skip(const Type& type, size_t& offset, int depth = 0) const;
  void Skip(const Type::Field& field, size_t& offset, int depth = 0) const;
  Element ReadElement(size_t& offset, const std::vector<std::string>& strings, int depth) const;

  Value ValueAt(const Type::Field& field, size_t offset) const;
  void ForEachRecord(const std::function<void(uint64_t type, size_t offset)>& visit) const;
  void ReadMetadata();
  void ReadPools(size_t offset);
  // Bounds the work that types without content could otherwise cause.
  void Spend(size_t steps) const;

  std::string bytes_;
  Header header_;
  std::map<uint64_t, Type> types_;
  const Type* string_type_ = nullptr;
  mutable size_t steps_ = 0;
};

}  // namespace seep::jfr
