// Decodes the protocol buffers messages in a recording's chunks and in pprof files.
#pragma once

#include <array>
#include <cstdint>
#include <protozero/pbf_message.hpp>
#include <string>
#include <vector>

namespace seep {

// The decoders throw this. `what` names the part of the file that is invalid.
struct Malformed {
  const char* what;
};

// One field of a message, whatever its type. It spares the readers protozero's typed getters, which
// only assert that the types match.
struct Field {
  uint64_t number = 0;
  protozero::data_view bytes{"", 0};
  bool is_number = false;

  double seconds() const { return static_cast<double>(number) / 1e6; }
  std::string text() const { return bytes.to_string(); }
};

template <typename Tag, typename Visit>
void ForEachField(protozero::data_view message, Visit visit) {
  for (protozero::pbf_message<Tag> reader(message); reader.next();) {
    const Tag tag = reader.tag();
    if (reader.wire_type() == protozero::pbf_wire_type::varint) {
      visit(tag, Field{.number = reader.get_uint64(), .is_number = true});
    } else if (reader.wire_type() == protozero::pbf_wire_type::length_delimited) {
      visit(tag, Field{.bytes = reader.get_view()});
    } else {
      reader.skip();
    }
  }
}

// Visits a packed list of numbers as rows of kWidth.
template <size_t kWidth, typename Visit>
void ForEachRow(protozero::data_view packed, Visit visit) {
  const char* end = packed.data() + packed.size();
  for (const char* at = packed.data(); at != end;) {
    std::array<uint64_t, kWidth> row{};
    for (uint64_t& value : row) value = protozero::decode_varint(&at, end);
    visit(row);
  }
}

// Returns the element at an index that comes from the file. Throws Malformed if there is none.
template <typename List>
auto& Element(List& elements, uint64_t index, const char* what) {
  if (index >= elements.size()) throw Malformed{what};
  return elements[index];
}

}  // namespace seep
