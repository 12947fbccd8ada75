// 64-bit hashes that stand in for their content: at the million entries that a table can hold, the
// chance of any collision is under one in ten million.
#pragma once

#include <cstdint>
#include <cstring>
#include <string_view>

namespace seep {

constexpr uint64_t Mix(uint64_t hash, uint64_t value) {
  const __uint128_t product =
      static_cast<__uint128_t>(hash ^ value ^ 0x2d358dccaa6c78a5) * 0x9e3779b97f4a7c15;
  return (static_cast<uint64_t>(product) ^ static_cast<uint64_t>(product >> 64)) + hash;
}

inline uint64_t MixBytes(uint64_t hash, std::string_view bytes) {
  hash = Mix(hash, bytes.size());
  uint64_t word = 0;
  if (bytes.size() < sizeof word) {
    for (const char c : bytes) word = word << 8 | static_cast<unsigned char>(c);
    return Mix(hash, word);
  }
  for (size_t at = 0; at + sizeof word < bytes.size(); at += sizeof word) {
    std::memcpy(&word, &bytes[at], sizeof word);
    hash = Mix(hash, word);
  }
  std::memcpy(&word, &bytes[bytes.size() - sizeof word], sizeof word);
  return Mix(hash, word);
}

}  // namespace seep
