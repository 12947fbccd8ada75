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

// The words are mixed independently and then summed, so that the CPU can do them side by side.
inline uint64_t MixBytes(uint64_t seed, std::string_view bytes) {
  const size_t size = bytes.size();
  const auto load = [&]<typename Word>(Word word, size_t at) {
    std::memcpy(&word, &bytes[at], sizeof word);
    return uint64_t{word};
  };
  uint64_t salt = (seed + size) * 0xd6e8feb86659fd93;
  if (size == 0) return Mix(salt, 0);
  if (size < 4)
    return Mix(salt, load(uint8_t{}, 0) << 16 | load(uint8_t{}, size / 2) << 8 |
                         load(uint8_t{}, size - 1));
  if (size < 8) return Mix(salt, load(uint32_t{}, 0) << 32 | load(uint32_t{}, size - 4));
  uint64_t sum = Mix(salt, load(uint64_t{}, size - 8));
  for (size_t at = 0; at + 8 < size; at += 8) {
    sum += Mix(salt += 0xa0761d6478bd642f, load(uint64_t{}, at));
  }
  return sum;
}

}  // namespace seep
