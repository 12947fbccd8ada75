#include "report/inspect/java_heap/field_tables.h"

namespace seep {
namespace {

constexpr uint32_t kStatic = 8;
constexpr uint64_t kArrayData = 4;  // an Array of bytes or shorts begins with its length

// Reads a number in HotSpot's UNSIGNED5 coding, in which no byte is 0 and a low byte is the last.
uint32_t TakeNumber(RandomReader& memory, uint64_t& at) {
  constexpr uint32_t kLowBytes = 191;
  constexpr int kBitsPerByte = 6;
  uint32_t sum = 0;
  for (int index = 0; index < 5; ++index) {
    const uint32_t digit = memory.Get<uint8_t>(at++) - 1U;
    sum += digit << (kBitsPerByte * index);
    if (digit < kLowBytes) break;
  }
  return sum;
}

}  // namespace

FieldTables::FieldTables(const VmTables& tables, RandomReader& memory)
    : memory_(memory),
      has_streams_(tables.Has("InstanceKlass::_fieldinfo_stream")),
      table_(tables.Field({"InstanceKlass::_fieldinfo_stream", "InstanceKlass::_fields"})),
      count_(tables.Field("InstanceKlass::_java_fields_count")),
      constants_(tables.Field("InstanceKlass::_constants")),
      pool_bytes_(tables.SizeOf("ConstantPool")),
      symbol_length_(tables.Field("Symbol::_length")),
      symbol_body_(tables.Field("Symbol::_body")) {}

std::string FieldTables::SymbolText(uint64_t symbol) const {
  constexpr uint16_t kLongest = 500;
  return memory_.Bytes(symbol + symbol_body_,
                       std::min(memory_.Get<uint16_t>(symbol + symbol_length_), kLongest));
}

std::vector<JavaField> FieldTables::FieldsOf(uint64_t instance_class) const {
  const uint64_t pool = memory_.Word(instance_class + constants_) + pool_bytes_;
  std::vector<JavaField> fields;
  const auto add = [&](uint32_t name, uint32_t descriptor, uint32_t offset, uint32_t access) {
    const auto symbol = [&](uint32_t index) { return memory_.Word(pool + index * kWordBytes); };
    fields.push_back({symbol(name), offset, memory_.Get<char>(symbol(descriptor) + symbol_body_),
                      (access & kStatic) != 0});
  };
  const uint64_t table = memory_.Word(instance_class + table_);
  uint64_t at = table + kArrayData;
  if (!has_streams_) {
    // Up to JDK 20 a field is six shorts. The last two hold its offset above a tag of two bits.
    for (auto left = memory_.Get<uint16_t>(instance_class + count_); left > 0; --left, at += 12) {
      const auto row = memory_.Get<std::array<uint16_t, 6>>(at);
      add(row[1], row[2], (uint32_t{row[5]} << 16 | row[4]) >> 2, row[0]);
    }
    return fields;
  }
  // A stream has the numbers of Java's fields and of the JVM's. Each field then has five numbers,
  // and one more for each of these flags: it has a constant, is generic, or is contended.
  constexpr std::array<uint32_t, 3> kFlagsWithNumber = {1, 4, 16};
  const uint64_t end = at + memory_.Get<uint32_t>(table) % (1U << 22);
  uint32_t left = TakeNumber(memory_, at);
  for (TakeNumber(memory_, at); left > 0 && at < end; --left) {
    std::array<uint32_t, 5> row{};
    for (uint32_t& number : row) number = TakeNumber(memory_, at);
    for (const uint32_t flag : kFlagsWithNumber) {
      if ((row[4] & flag) != 0) TakeNumber(memory_, at);
    }
    add(row[0], row[1], row[2], row[3]);
  }
  return fields;
}

}  // namespace seep
