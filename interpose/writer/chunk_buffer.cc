#include "interpose/writer/chunk_buffer.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "interpose/base/arena.h"
#include "interpose/base/fixed_string.h"
#include "interpose/format/records.h"

namespace seep {
namespace {

constexpr size_t kUsualCapacity = 64 << 10;

constexpr auto kCrcTable = [] {
  std::array<uint32_t, 256> table{};
  for (uint32_t byte = 0; byte < table.size(); ++byte) {
    uint32_t crc = byte;
    for (int bit = 0; bit < 8; ++bit) crc = crc >> 1 ^ ((crc & 1) != 0 ? 0xedb88320 : 0);
    table[byte] = crc;
  }
  return table;
}();

}  // namespace

uint32_t Crc32(std::string_view bytes) {
  uint32_t crc = ~0U;
  for (const char byte : bytes) crc = crc >> 8 ^ kCrcTable[(crc ^ byte) & 0xff];
  return ~crc;
}

void ChunkBuffer::BeginChunk() {
  chunk_start_ = size_;
  Append(BytesOf(format::ChunkHeader{}));
}

void ChunkBuffer::EndChunk() {
  if (failed_) return;
  format::ChunkHeader header;
  const std::string_view payload = From(bytes(), chunk_start_ + sizeof header);
  header.length = static_cast<uint32_t>(payload.size());
  header.payload_crc = Crc32(payload);
  header.crc = Crc32(BytesOf(header, offsetof(format::ChunkHeader, crc)));
  std::memcpy(bytes_ + chunk_start_, &header, sizeof header);
}

void ChunkBuffer::Varint(uint64_t value) {
  std::array<char, 10> encoded{};
  size_t length = 0;
  for (; value >= 0x80; value >>= 7) encoded[length++] = static_cast<char>(value | 0x80);
  encoded[length++] = static_cast<char>(value);
  Append({encoded.data(), length});
}

void ChunkBuffer::Append(std::string_view bytes) {
  if (failed_) return;
  if (size_ + bytes.size() > capacity_) {
    const size_t capacity = std::max(kUsualCapacity, 2 * std::max(capacity_, bytes.size()));
    auto* grown = static_cast<char*>(arena::Map(capacity, arena::Priority::kEssential));
    failed_ = grown == nullptr;
    if (failed_) return;
    std::copy_n(bytes_, size_, grown);
    arena::Unmap(bytes_, capacity_);
    bytes_ = grown;
    capacity_ = capacity;
  }
  std::copy(bytes.begin(), bytes.end(), bytes_ + size_);
  size_ += bytes.size();
}

void ChunkBuffer::PatchLength(size_t at) {
  const size_t length = size_ - at - kLengthBytes;
  failed_ = failed_ || length >> 7 * kLengthBytes != 0;
  if (failed_) return;
  for (size_t i = 0; i < kLengthBytes; ++i) {
    bytes_[at + i] =
        static_cast<char>((length >> 7 * i & 0x7f) | (i + 1 < kLengthBytes ? 0x80 : 0));
  }
}

void ChunkBuffer::Clear() {
  size_ = 0;
  if (capacity_ > kUsualCapacity) Unmap();
}

void ChunkBuffer::Unmap() {
  arena::Unmap(bytes_, capacity_);
  *this = {};
}

}  // namespace seep
