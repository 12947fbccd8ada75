// Builds chunks of the recording format in arena memory. For one thread at a time.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace seep {

uint32_t Crc32(std::string_view bytes);

template <typename Header>
std::string_view BytesOf(const Header& header, size_t size = sizeof(Header)) {
  return {reinterpret_cast<const char*>(&header), size};
}

class ChunkBuffer {
 public:
  void BeginChunk();
  void EndChunk();

  // These write protocol buffers fields. A number that is 0 is left out.
  template <typename Field>
  void Number(Field field, uint64_t value) {
    if (value == 0) return;
    Varint(static_cast<uint64_t>(field) << 3);
    Varint(value);
  }
  template <typename Field>
  void Bytes(Field field, std::string_view bytes) {
    Nested(field, [&] { Append(bytes); });
  }
  template <typename Field, typename Fill>
  void Nested(Field field, Fill fill) {
    Varint(static_cast<uint64_t>(field) << 3 | 2);
    const size_t length_at = size_;
    Append({"\0\0\0\0", kLengthBytes});
    fill();
    PatchLength(length_at);
  }
  void Varint(uint64_t value);
  void Append(std::string_view bytes);

  // Once the arena has refused memory, the content is useless.
  bool failed() const { return failed_; }
  std::string_view bytes() const { return {bytes_, size_}; }
  void Clear();
  void Unmap();

 private:
  static constexpr size_t kLengthBytes = 4;  // a padded varint, so that it can be filled in later

  void PatchLength(size_t at);

  char* bytes_ = nullptr;
  size_t size_ = 0;
  size_t capacity_ = 0;
  size_t chunk_start_ = 0;
  bool failed_ = false;
};

}  // namespace seep
